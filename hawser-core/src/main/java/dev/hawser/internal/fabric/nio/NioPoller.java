package dev.hawser.internal.fabric.nio;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Pollable;
import dev.hawser.internal.fabric.Poller;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicBoolean;

/** The poller, on a selector. */
final class NioPoller implements Poller {
    private static final int BATCH = 64;

    private final Selector selector;
    /**
     * The watches that were found ready and whose handlers have not run yet. Handlers run outside a selection, since
     * closing a watch starts another selection.
     */
    private final Queue<NioWatch> ready = new ArrayDeque<>();
    /** Remembers a wake-up, because any selection clears the selector's own, even the one that closes a watch. */
    private final AtomicBoolean woken = new AtomicBoolean();

    private NioPoller(Selector selector) {
        this.selector = selector;
    }

    static NioPoller open() throws FabricException {
        try {
            return new NioPoller(Selector.open());
        } catch (IOException e) {
            throw NioChannel.failure("open a selector", e);
        }
    }

    @Override
    public Watch watch(Pollable handle, int events, Handler handler) throws FabricException {
        NioChannel<?> socket = (NioChannel<?>) handle;
        try {
            SelectionKey key = socket.channel.register(selector, socket.operations(events));
            NioWatch watch = new NioWatch(socket, key, events, handler);
            key.attach(watch);
            return watch;
        } catch (IOException | ClosedSelectorException e) {
            throw NioChannel.failure("register", e);
        }
    }

    @Override
    public int poll(long timeoutNs, Runnable awake) throws FabricException {
        if (ready.isEmpty()) {
            select(woken.get() ? 0 : timeoutNs);
        }
        woken.set(false);
        awake.run();
        int called = 0;
        while (called < BATCH && !ready.isEmpty()) {
            NioWatch watch = ready.remove();
            int events = watch.found & watch.interest;
            if (events != 0 && watch.key.isValid()) {
                watch.handler.ready(events);
                called++;
            }
        }
        return called;
    }

    @Override
    public void wakeUp() {
        woken.set(true);
        selector.wakeup();
    }

    @Override
    public void close() throws FabricException {
        try {
            selector.close();
        } catch (IOException e) {
            throw NioChannel.failure("close a selector", e);
        }
    }

    private void select(long timeoutNs) throws FabricException {
        // An interrupt that a handler left behind would end every wait at once.
        var _ = Thread.interrupted();
        try {
            if (timeoutNs > 0) {
                selector.select(this::note, Math.ceilDiv(timeoutNs, 1_000_000));
            } else {
                selector.selectNow(this::note);
            }
        } catch (IOException | ClosedSelectorException e) {
            throw NioChannel.failure("select", e);
        }
    }

    private void note(SelectionKey key) {
        NioWatch watch = (NioWatch) key.attachment();
        watch.found = (key.isReadable() || key.isAcceptable() ? READABLE : 0)
                | (key.isWritable() || key.isConnectable() ? WRITABLE : 0);
        ready.add(watch);
    }

    private final class NioWatch implements Watch {
        final NioChannel<?> socket;
        final SelectionKey key;
        final Handler handler;
        int interest;
        int found;

        NioWatch(NioChannel<?> socket, SelectionKey key, int interest, Handler handler) {
            this.socket = socket;
            this.key = key;
            this.interest = interest;
            this.handler = handler;
        }

        @Override
        public void interest(int events) throws FabricException {
            try {
                key.interestOps(socket.operations(events));
                interest = events;
            } catch (CancelledKeyException e) {
                throw NioChannel.failure("watch", e);
            }
        }

        /** A channel keeps its descriptor, and so its port, until a selection has dropped its key. */
        @Override
        public void close() throws FabricException {
            key.cancel();
            try {
                if (selector.isOpen()) {
                    selector.selectNow(_ -> {});
                }
            } catch (IOException e) {
                throw NioChannel.failure("select", e);
            }
        }
    }
}
