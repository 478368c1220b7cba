package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.owner.HandleOwner;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A device's completion queues, and the channel that wakes the loop for them. The device owns them all. */
final class CompletionQueues {
    private static final int FIRST_ENTRIES = 511;

    private final Device device;
    private @Nullable HandleOwner<CompletionChannel> channel;
    private List<Completions> all = List.of();

    CompletionQueues(Device device) {
        this.device = device;
    }

    List<Completions> all() {
        return all;
    }

    /** Returns a completion queue with room for {@code entries} more entries, creating one if needed. */
    Completions withRoom(int entries) throws FabricException {
        for (Completions queue : all) {
            if (queue.hasRoom(entries)) {
                return queue;
            }
        }
        return add(entries);
    }

    /** Stops the loop from polling these queues. */
    void retire() {
        all = List.of();
        device.devices().queuesChanged();
    }

    /**
     * Creates a queue. Each is four times the size of the previous one, up to a cap and as far as the pin budget
     * allows, so that the loop polls only a handful for a thousand connections.
     */
    private Completions add(int needed) throws FabricException {
        CompletionChannel wakeUps = channel();
        int wanted = ((FIRST_ENTRIES + 1) << Math.min(2 * all.size(), 6)) - 1;
        while (wanted > FIRST_ENTRIES
                && !device.budget().hasRoom(Completions.ringBytes(wanted), PinBudget.Need.THROUGHPUT)) {
            wanted /= 2;
        }
        Completions queue = device.adopt(new Completions(
                device, Math.min(Math.max(wanted, needed), device.info().maxCompletions())));
        try {
            queue.open(wakeUps);
        } catch (FabricException e) {
            queue.close();
            throw device.budget().explain(e);
        }
        all = device.children(Completions.class);
        device.devices().queuesChanged();
        return queue;
    }

    private CompletionChannel channel() throws FabricException {
        if (channel == null) {
            HandleOwner<CompletionChannel> opened = HandleOwner.open(
                            device, "completion-channel", "", device.context()::createChannel)
                    .closedThrough(device.closer());
            try {
                opened.watch(Poller.READABLE, _ -> readNotification(opened.handle()));
            } catch (FabricException e) {
                opened.close();
                throw e;
            }
            channel = opened;
        }
        return channel.handle();
    }

    /** Fetches one event. The poller is level-triggered, so asking for a second would mostly waste a system call. */
    private void readNotification(CompletionChannel from) {
        try {
            CompletionQueue notified = from.nextEvent();
            if (notified != null) {
                for (int i = 0; i < all.size(); i++) {
                    all.get(i).notified(notified);
                }
            }
        } catch (FabricException | RuntimeException | Error e) {
            device.fail(RdmaUnavailableException.from(e, device.loop()).reason());
        }
    }
}
