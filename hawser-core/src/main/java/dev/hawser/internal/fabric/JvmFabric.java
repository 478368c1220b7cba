package dev.hawser.internal.fabric;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.DatagramChannel;
import java.util.List;

/** The parts that the Linux and the NIO fabric both take from the JDK. */
public abstract class JvmFabric implements Fabric {
    /**
     * Subtracted to keep {@link #nanoTime} from being negative. Linux's clock starts at boot, but other systems
     * promise nothing.
     */
    private static final long ORIGIN_NS = Math.min(0, System.nanoTime());

    protected JvmFabric() {}

    @Override
    public final long nanoTime() {
        return System.nanoTime() - ORIGIN_NS;
    }

    @Override
    public final int processors() {
        return Runtime.getRuntime().availableProcessors();
    }

    @Override
    public final void offload(Runnable blockingCall) {
        try {
            offloadAlone(blockingCall);
        } catch (FabricException _) {
            if (!StandbyThread.offer(blockingCall)) {
                blockingCall.run();
            }
        }
    }

    /** Starts a thread for each call: the calls are rare, and a pool's idle threads would outlive the node. */
    @Override
    public void offloadAlone(Runnable blockingCall) throws FabricException {
        try {
            Thread.ofPlatform()
                    .name("hawser-offload")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(blockingCall);
        } catch (OutOfMemoryError e) {
            throw new FabricException("start a thread", Errno.EAGAIN, String.valueOf(e.getMessage()));
        }
    }

    @Override
    public final List<InetAddress> resolve(String host) throws FabricException {
        try {
            return List.of(InetAddress.getAllByName(host));
        } catch (UnknownHostException e) {
            // The resolver reports a lack of descriptors as an unknown host.
            checkDescriptors("resolve");
            throw new FabricException("resolve", Errno.ENOENT, "unknown host " + e.getMessage());
        }
    }

    /** Connecting a datagram socket only looks the route up. */
    @Override
    public final InetAddress sourceFor(InetAddress remote) throws FabricException {
        try (DatagramChannel probe = DatagramChannel.open()) {
            return ((InetSocketAddress)
                            probe.connect(new InetSocketAddress(remote, 1)).getLocalAddress())
                    .getAddress();
        } catch (IOException e) {
            checkDescriptors("find a route");
            throw new FabricException("find a route", Errno.ENETUNREACH, String.valueOf(e.getMessage()));
        }
    }

    /** The JDK's exceptions carry no error number, so this detects a lack of descriptors by trying to open one. */
    private static void checkDescriptors(String call) throws FabricException {
        try {
            DatagramChannel.open().close();
        } catch (IOException _) {
            throw new FabricException(call, Errno.EMFILE);
        }
    }
}
