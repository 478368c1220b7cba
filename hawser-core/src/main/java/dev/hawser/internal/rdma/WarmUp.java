package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.JvmFabric;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.DeferredCloser;
import dev.hawser.internal.report.Failures;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Makes the JVM load rdma-core and link the native calls of a path's set-up when a process first listens, so that the
 * first client does not wait for that. It creates one queue pair on another thread, and then closes all that it opened.
 */
public final class WarmUp {
    private static final AtomicBoolean BEGUN = new AtomicBoolean();
    private static final int PAGE = 4096;

    private final Deque<Handle> opened = new ArrayDeque<>();

    private WarmUp() {}

    /**
     * Starts the warm-up, once per process, and waits for it for at most the handshake-timeout. A loop thread does not
     * wait. A simulated fabric has no native calls, and is skipped.
     */
    public static void once(Fabric fabric, InetAddress local, Options options) {
        if (!options.get(Option.TRANSPORT).allowsRdma() || !(fabric instanceof JvmFabric) || BEGUN.getAndSet(true)) {
            return;
        }
        CompletableFuture<Void> done = new CompletableFuture<>();
        try {
            fabric.offloadAlone(() -> new WarmUp().run(fabric, local, options, done));
        } catch (FabricException _) {
            return; // Without a thread to spare, the first connection does the work.
        }
        if (Loop.current() == null) {
            var _ = Failures.awaitUninterruptibly(
                    done, options.get(Option.HANDSHAKE_TIMEOUT).toNanos());
        }
    }

    private void run(Fabric fabric, InetAddress local, Options options, CompletableFuture<Void> done) {
        try {
            loadClasses();
            List<String> names = fabric.verbs().deviceNames();
            if (!names.isEmpty()) {
                PortQuery query = PortQuery.of(local, options, false);
                DeviceContext device =
                        keep(fabric.verbs().open(names.contains(query.device()) ? query.device() : names.getFirst()));
                var _ = new PortChooser(query, fabric.interfaceOf(local)).consider(device);
                makeQueuePair(fabric, device);
            }
        } catch (FabricException | ClassNotFoundException | RuntimeException | Error e) {
            // If the failure persists, a connection will run into it too and report it.
            ErrorLog.LOG.log(Level.DEBUG, () -> "RDMA was not warmed up: " + e);
        } finally {
            opened.forEach(DeferredCloser::closeOrReport);
            Failures.settle(done, null);
        }
    }

    private static void loadClasses() throws ClassNotFoundException {
        for (Class<?> host : List.of(
                Addressing.class,
                CompletionQueues.class,
                Completions.class,
                Device.class,
                DeviceScan.class,
                Devices.class,
                DirectSetup.class,
                LocalPort.class,
                PortChooser.class,
                PortQuery.class,
                MessageQueuePair.class,
                QueuePair.class,
                QueuePairState.class,
                Transition.class,
                WorkRing.class)) {
            for (Class<?> member : host.getNestMembers()) {
                Class.forName(member.getName());
            }
        }
    }

    private void makeQueuePair(Fabric fabric, DeviceContext device) throws FabricException {
        ProtectionDomain domain = keep(device.allocateDomain());
        keep(domain.register(keep(fabric.allocate(PAGE)).segment(), AccessFlags.LOCAL_WRITE));
        CompletionQueue completions = keep(keep(device.createChannel()).createQueue(2, 0));
        keep(domain.createQueuePair(completions, new QueuePairShape(1, 1, 1, 0)))
                .modify(new Transition.Init(1, 0, 0));
    }

    private <H extends Handle> H keep(H handle) {
        opened.push(handle);
        return handle;
    }
}
