package dev.hawser.bench.engine;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.Pollable;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.logging.Handler;
import org.jspecify.annotations.Nullable;

/** The Linux fabric, with a {@link NullDevice} as its only device. */
final class NullFabric implements Fabric {
    final NullDevice device = new NullDevice();
    long polls;

    private final Fabric linux = LinuxFabric.open();

    NullFabric() throws FabricException {}

    @Override
    public LocalIpc localIpc() throws FabricException {
        return linux.localIpc();
    }

    @Override
    public Verbs verbs() {
        return device;
    }

    @Override
    public Poller openPoller() throws FabricException {
        Poller epoll = linux.openPoller();
        return new Poller() {
            @Override
            public Watch watch(Pollable handle, int events, Handler handler) throws FabricException {
                return handle instanceof NullDevice || handle instanceof NullDevice.Channel
                        ? device
                        : epoll.watch(handle, events, handler);
            }

            @Override
            public int poll(long timeoutNs, Runnable awake) throws FabricException {
                polls++;
                return epoll.poll(timeoutNs, awake);
            }

            @Override
            public void wakeUp() {
                epoll.wakeUp();
            }

            @Override
            public void close() throws FabricException {
                epoll.close();
            }
        };
    }

    @Override
    public long nanoTime() {
        return linux.nanoTime();
    }

    @Override
    public void randomBytes(byte[] bytes) {
        linux.randomBytes(bytes);
    }

    @Override
    public int processors() {
        return linux.processors();
    }

    @Override
    public void bindThread(int cpu) throws FabricException {
        linux.bindThread(cpu);
    }

    @Override
    public void offload(Runnable blockingCall) {
        linux.offload(blockingCall);
    }

    @Override
    public void offloadAlone(Runnable blockingCall) throws FabricException {
        linux.offloadAlone(blockingCall);
    }

    @Override
    public List<InetAddress> resolve(String host) throws FabricException {
        return linux.resolve(host);
    }

    @Override
    public InetAddress sourceFor(InetAddress remote) throws FabricException {
        return linux.sourceFor(remote);
    }

    @Override
    public Optional<NetInterface> interfaceOf(InetAddress address) {
        return linux.interfaceOf(address);
    }

    @Override
    public Memory allocate(long bytes) throws FabricException {
        return linux.allocate(bytes);
    }

    @Override
    public Memory allocateHuge(long bytes, int numaNode) throws FabricException {
        return linux.allocateHuge(bytes, numaNode);
    }

    @Override
    public Handle hold(MemorySegment memory) throws FabricException {
        return linux.hold(memory);
    }

    @Override
    public long memlockLimit() {
        return Long.MAX_VALUE;
    }

    @Override
    public StreamSocket connect(InetSocketAddress remote, @Nullable InetSocketAddress from) throws FabricException {
        return linux.connect(remote, from);
    }

    @Override
    public ListeningSocket listen(InetSocketAddress local, int backlog) throws FabricException {
        return linux.listen(local, backlog);
    }
}
