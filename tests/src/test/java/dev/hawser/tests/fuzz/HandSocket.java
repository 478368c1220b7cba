package dev.hawser.tests.fuzz;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Violation;
import dev.hawser.testkit.sim.SimFabric;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.util.Objects;

/** The peer's end of a simulated TCP connection with the subject. */
final class HandSocket {
    private static final int BYTES = 8192;

    private final Subject subject;
    private final StreamSocket socket;
    private final MemorySegment memory;

    private HandSocket(Subject subject, SimFabric fabric, StreamSocket socket) throws FabricException {
        this.subject = subject;
        this.socket = socket;
        this.memory = fabric.allocate(BYTES).segment();
    }

    static HandSocket dialling(Subject subject, SimFabric fabric) throws HawserException, FabricException {
        subject.listen();
        StreamSocket socket = fabric.connect(new InetSocketAddress(subject.host.address(), Subject.PORT), null);
        subject.pause();
        socket.finishConnect();
        return new HandSocket(subject, fabric, socket);
    }

    static HandSocket accepting(Subject subject, SimFabric fabric) throws FabricException {
        ListeningSocket listener = fabric.listen(new InetSocketAddress(subject.peerHost.address(), Subject.PORT), 1);
        subject.dial();
        subject.pause();
        return new HandSocket(subject, fabric, Objects.requireNonNull(listener.accept()));
    }

    /** Writes in pieces that arrive one by one, until the subject hangs up. */
    void write(byte[] bytes, int pieceBytes) {
        try {
            for (int at = 0; at < bytes.length; at += pieceBytes) {
                int length = Math.min(pieceBytes, bytes.length - at);
                MemorySegment.copy(bytes, at, memory, ValueLayout.JAVA_BYTE, 0, length);
                socket.write(memory, 0, length);
                subject.pause();
            }
        } catch (FabricException _) {
            // It has reset the connection.
        }
    }

    void write(byte[] bytes) {
        write(bytes, BYTES);
    }

    /** Returns what has arrived. */
    byte[] readAll() {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        try {
            for (int count; (count = socket.read(memory, 0, BYTES)) > 0; ) {
                all.writeBytes(memory.asSlice(0, count).toArray(ValueLayout.JAVA_BYTE));
            }
        } catch (FabricException _) {
            // It has reset the connection.
        }
        return all.toByteArray();
    }

    /** Returns the one control frame that has arrived, after skipping some bytes. */
    Control read(int skipped) throws FabricException, Violation {
        return ControlCodec.decode(memory, skipped, socket.read(memory, 0, BYTES) - skipped);
    }
}
