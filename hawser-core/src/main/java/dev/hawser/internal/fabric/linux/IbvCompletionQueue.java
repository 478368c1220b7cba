package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.linux.Abi.IbvWc;
import java.util.Objects;

/** An {@code ibv_cq}. Its scratch holds the last poll's completions. */
final class IbvCompletionQueue extends IbvObject implements CompletionQueue {
    private final IbvChannel channel;
    private final int slot;
    private int polled;
    /** The events fetched but not yet acknowledged. It wraps around, as the library's own count does. */
    private int fetched;

    IbvCompletionQueue(IbvChannel channel, int slot, int entries, int vector) throws FabricException {
        super(channel.context, channel.context.lib.destroyCq, (long) BATCH * IbvWc.SIZE);
        this.channel = channel;
        this.slot = slot;
        NativeFunction create = context.lib.createCq;
        create(() -> scratch.nonNull(
                create,
                scratch.call(
                        create,
                        context.pointer(create.name()),
                        entries,
                        slot,
                        channel.pointer(create.name()),
                        vector,
                        0)));
    }

    @Override
    public int poll() throws FabricException {
        int count = (int) Downcalls.lean(context.pollCq, pointer("ibv_poll_cq"), BATCH, scratch.address);
        if (count < 0) {
            polled = 0;
            throw new FabricException("ibv_poll_cq", Errno.EIO, "the provider returned " + count);
        }
        polled = count;
        return count;
    }

    private long completion(int index) {
        return scratch.address + (long) Objects.checkIndex(index, polled) * IbvWc.SIZE;
    }

    @Override
    public long workId(int index) {
        return IbvWc.WR_ID.get(completion(index));
    }

    @Override
    public int status(int index) {
        return IbvWc.STATUS.get(completion(index));
    }

    @Override
    public int byteLength(int index) {
        return IbvWc.BYTE_LEN.get(completion(index));
    }

    @Override
    public int vendorError(int index) {
        return IbvWc.VENDOR_ERR.get(completion(index));
    }

    @Override
    public void arm() throws FabricException {
        int result = (int) Downcalls.lean(context.requestNotification, pointer("ibv_req_notify_cq"), 0, 0);
        if (result != 0) {
            throw new FabricException("ibv_req_notify_cq", NativeFunction.errorNumber(result));
        }
    }

    void eventFetched() {
        fetched++;
    }

    /**
     * Acknowledges all events here, in one call, because each acknowledgement takes a mutex and only ibv_destroy_cq
     * needs them: it waits, without a timeout, until every fetched event has been acknowledged.
     */
    @Override
    public void close() throws FabricException {
        if (isOpen() && fetched != 0) {
            context.lib.ackCqEvents.call(pointer("ibv_ack_cq_events"), Integer.toUnsignedLong(fetched), 0);
            fetched = 0;
        }
        super.close();
    }

    @Override
    void gone() {
        polled = 0;
        channel.queues.release(slot);
    }
}
