package dev.hawser.testkit.sim.tcp;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OpenFile;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimPollable;
import dev.hawser.testkit.sim.os.SimProcess;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.util.List;

/** A process's handle on one end of a connection. */
final class SimSocket extends SimPollable implements StreamSocket {
    final Endpoint endpoint;
    private boolean resets;
    private int lowWaterMark = 1;

    SimSocket(SimProcess process, Endpoint endpoint) {
        super(process, Kind.SOCKET);
        this.endpoint = endpoint;
        endpoint.onChange(this::signal);
    }

    @Override
    public void finishConnect() throws FabricException {
        enter(Call.FINISH_CONNECT);
        if (endpoint.errno() != 0) {
            throw process.failure(Call.FINISH_CONNECT, endpoint.errno());
        }
        if (!endpoint.isConnected()) {
            throw misuse(Call.FINISH_CONNECT, Errno.EINPROGRESS, "the attempt has not ended");
        }
    }

    @Override
    public InetSocketAddress localAddress() throws FabricException {
        enter(Call.LOCAL_ADDRESS);
        return endpoint.local;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return endpoint.remote;
    }

    @Override
    public int read(MemorySegment into, long offset, int length) throws FabricException {
        enter(Call.READ);
        check(Call.READ, into, offset, length);
        if (length == 0) {
            throw misuse(Call.READ, Errno.EINVAL, "an empty read looks like the end of the stream");
        }
        if (endpoint.unread() > 0) {
            int count = shortened(Math.min(length, endpoint.unread()));
            endpoint.take(into, offset, count);
            world.log(this, "reads %d bytes", count, 0);
            return count;
        }
        if (endpoint.hasEnded()) {
            world.log(this, "reads the end");
            return -1;
        }
        if (endpoint.errno() != 0) {
            throw process.failure(Call.READ, endpoint.errno());
        }
        return 0;
    }

    @Override
    public int write(MemorySegment from, long offset, int length) throws FabricException {
        return write(from, offset, length, from, 0, 0);
    }

    @Override
    public int write(
            MemorySegment head, long headOffset, int headLength, MemorySegment body, long bodyOffset, int bodyLength)
            throws FabricException {
        enter(Call.WRITE);
        check(Call.WRITE, head, headOffset, headLength);
        check(Call.WRITE, body, bodyOffset, bodyLength);
        return send(head, headOffset, headLength, body, bodyOffset, bodyLength);
    }

    @Override
    public int write(List<MemorySegment> parts) throws FabricException {
        enter(Call.WRITE);
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        parts.forEach(part -> all.writeBytes(part.toArray(ValueLayout.JAVA_BYTE)));
        return send(MemorySegment.ofArray(all.toByteArray()), 0, all.size(), MemorySegment.NULL, 0, 0);
    }

    @Override
    public int write(MemorySegment head, int headLength, OpenFile file, long position, int length)
            throws FabricException {
        enter(Call.WRITE);
        check(Call.WRITE, head, 0, headLength);
        int most = Math.min(length, endpoint.room());
        MemorySegment body = MemorySegment.ofArray(new byte[most]);
        file.read(body, 0, most, position);
        return send(head, 0, headLength, body, 0, most);
    }

    private int send(
            MemorySegment head, long headOffset, int headLength, MemorySegment body, long bodyOffset, int bodyLength)
            throws FabricException {
        if (endpoint.errno() != 0) {
            throw process.failure(Call.WRITE, endpoint.errno());
        }
        int count = shortened(Math.min(headLength + bodyLength, endpoint.room()));
        if (count > 0) {
            byte[] bytes = new byte[count];
            int fromHead = Math.min(count, headLength);
            MemorySegment.copy(head, ValueLayout.JAVA_BYTE, headOffset, bytes, 0, fromHead);
            if (count > fromHead) {
                MemorySegment.copy(body, ValueLayout.JAVA_BYTE, bodyOffset, bytes, fromHead, count - fromHead);
            }
            endpoint.send(bytes);
        }
        world.log(this, "writes %d of %d bytes", count, (long) headLength + bodyLength);
        return count;
    }

    @Override
    public void setLowWaterMark(int bytes) {
        lowWaterMark = bytes;
        signal();
    }

    @Override
    public void shutdownOutput() throws FabricException {
        enter(Call.WRITE);
        endpoint.finish();
    }

    @Override
    public void resetOnClose() {
        resets = true;
    }

    /** No simulation lasts the hours after which the probes would begin. */
    @Override
    public void keepAlive() {}

    private int shortened(int count) {
        return count > 1 && world.strikes(Hazard.SHORT_COUNT)
                ? 1 + world.random().nextInt(count)
                : count;
    }

    private void check(Call call, MemorySegment segment, long offset, int length) throws FabricException {
        if (length != 0
                && ((process.memoryOf(segment) == null && !segment.isNative())
                        || offset < 0
                        || length < 0
                        || offset + length > segment.byteSize())) {
            throw misuse(call, Errno.EFAULT, "the bytes are neither native nor inside live memory of the fabric");
        }
    }

    @Override
    protected int readiness() {
        if (endpoint.errno() != 0) {
            return Poller.READABLE | Poller.WRITABLE;
        }
        return (endpoint.unread() >= lowWaterMark || endpoint.hasEnded() ? Poller.READABLE : 0)
                | (endpoint.room() > 0 ? Poller.WRITABLE : 0);
    }

    @Override
    protected void release() {
        if (resets) {
            endpoint.reset();
        } else {
            endpoint.close();
        }
    }
}
