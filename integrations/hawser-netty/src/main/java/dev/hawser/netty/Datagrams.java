package dev.hawser.netty;

import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoEvent;
import io.netty.channel.nio.NioIoHandle;
import io.netty.channel.nio.NioIoOps;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.DatagramChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * Runs Netty's own {@code NioDatagramChannel}s on one of Hawser's event loops. The loop cannot wait for a selector beside its own poller, so a thread does that, and then rests until the loop has served the channels that were ready. All else runs on the loop.
 */
final class Datagrams {
    private final EngineHandler engine;
    private final Selector selector = Selector.open();
    private final Semaphore served = new Semaphore(0);
    private final Set<Registration> registered = new LinkedHashSet<>();

    /** The thread passes it before each selection, so the loop can hold it to get the selector for itself. */
    private final Lock gate = new ReentrantLock();

    private volatile boolean ready;

    Datagrams(EngineHandler engine) throws IOException {
        this.engine = engine;
        try {
            Thread.ofPlatform()
                    .name("hawser-datagrams")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(this::watch);
        } catch (Throwable e) {
            selector.close();
            throw e;
        }
    }

    /** Any other NIO channel would carry its data over ordinary TCP without a word. */
    static void check(NioIoHandle handle) {
        if (!(handle.selectableChannel() instanceof DatagramChannel)) {
            throw new IllegalArgumentException(
                    "of Netty's NIO channels, only NioDatagramChannel runs on Hawser's event loops; use HawserChannel and HawserServerChannel, or for a framework the line in hawser-frameworks");
        }
    }

    IoRegistration register(NioIoHandle handle) throws IOException {
        return new Registration(handle);
    }

    boolean isReady() {
        return ready;
    }

    /** Serves the channels that are ready. Call it only if {@link #isReady}. */
    void serve() {
        ready = false;
        try {
            List<SelectionKey> keys = new ArrayList<>();
            selectNow(keys::add);
            keys.forEach(key -> engine.host.guarded(((Registration) key.attachment())::serve));
        } finally {
            served.release();
        }
    }

    void closeChannels() {
        List.copyOf(registered).forEach(registration -> engine.host.guarded(registration::closeChannel));
    }

    void close() {
        try {
            selector.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            served.release();
        }
    }

    private void watch() {
        try {
            while (true) {
                if (select() > 0) {
                    ready = true;
                    engine.host.wakeUp();
                    served.acquireUninterruptibly();
                }
            }
        } catch (ClosedSelectorException _) {
            // The loop has ended.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @SuppressWarnings("LockNotBeforeTry") // It only waits until the gate is open.
    private int select() throws IOException {
        gate.lock();
        gate.unlock();
        return selector.select(_ -> {});
    }

    /** Also drops the cancelled keys, which is when the JDK frees a closed channel's port. */
    private void selectNow(Consumer<SelectionKey> action) {
        gate.lock();
        try {
            selector.wakeup();
            selector.selectNow(action);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            gate.unlock();
        }
    }

    private final class Registration implements IoRegistration {
        private final NioIoHandle handle;
        private final SelectionKey key;

        Registration(NioIoHandle handle) throws IOException {
            this.handle = handle;
            this.key = handle.selectableChannel().register(selector, 0, this);
            registered.add(this);
        }

        @Override
        @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Netty's signature.
        public <T> T attachment() {
            return (T) key;
        }

        @Override
        public long submit(IoOps ops) {
            if (!key.isValid()) {
                return -1;
            }
            int wanted = ((NioIoOps) ops).value();
            key.interestOps(wanted);
            selector.wakeup();
            return wanted;
        }

        @Override
        public boolean isValid() {
            return key.isValid();
        }

        @Override
        public boolean cancel() {
            key.cancel();
            if (selector.isOpen()) {
                selectNow(_ -> {});
            }
            return registered.remove(this);
        }

        void serve() {
            int ops = key.isValid() ? key.readyOps() & key.interestOps() : 0;
            if (ops != 0) {
                handle.handle(this, (NioIoEvent) () -> NioIoOps.valueOf(ops));
            }
        }

        void closeChannel() {
            try {
                handle.close();
            } catch (Exception e) {
                throw new IllegalStateException("a datagram channel could not be closed", e);
            }
        }
    }
}
