package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.FabricException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_comp_channel}. */
final class IbvChannel extends IbvObject implements CompletionChannel, Descriptor {
    /** A queue's slot is its {@code cq_context}. The kernel drops a destroyed queue's events, so none is stale. */
    final Slots<IbvCompletionQueue> queues = new Slots<>();

    private final int fd;

    IbvChannel(IbvDeviceContext context) throws FabricException {
        super(context, context.lib.destroyCompChannel, 2L * Long.BYTES);
        NativeFunction create = context.lib.createCompChannel;
        long channel =
                create(() -> scratch.nonNull(create, scratch.call(create, context.pointer(create.name()), 0, 0, 0)));
        fd = Abi.IbvCompChannel.FD.get(channel);
        try {
            scratch.checked(LibC.FCNTL, fd, Abi.F_SETFL, Abi.O_NONBLOCK);
        } catch (FabricException | RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    @Override
    public int fd() {
        return isOpen() ? fd : CLOSED;
    }

    @Override
    public CompletionQueue createQueue(int entries, int vector) throws FabricException {
        int slot = queues.reserve();
        try {
            IbvCompletionQueue queue = new IbvCompletionQueue(this, slot, entries, vector);
            queues.set(slot, queue);
            return queue;
        } catch (FabricException | RuntimeException | Error e) {
            queues.release(slot);
            throw e;
        }
    }

    @Override
    public @Nullable CompletionQueue nextEvent() throws FabricException {
        NativeFunction fetch = context.lib.getCqEvent;
        long cqContext = scratch.address + Long.BYTES;
        if (scratch.io(fetch, pointer("ibv_get_cq_event"), scratch.address, cqContext, 0) != 0) {
            if (scratch.wouldBlock()) {
                return null;
            }
            throw scratch.failure(fetch);
        }
        IbvCompletionQueue queue = Objects.requireNonNull(queues.get((int) Raw.LONG.get(cqContext)));
        queue.eventFetched();
        return queue;
    }

    @Override
    void abandon() {
        LibC.CLOSE.call(fd);
        super.abandon();
    }
}
