package dev.hawser.tests.fuzz;

import dev.hawser.Transport;
import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalListener;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.internal.path.ShmPath;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.tests.support.HandFrames;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.UUID;

/** A peer that sets up shared memory properly, and then writes to it whatever it is told. */
final class HandRing {
    // The moves. Each is the first byte of a piece of input.
    static final byte FRAME = 0;
    static final byte SCRIBBLE = 1;
    static final byte SLAB = 2;
    static final byte REST = 3;

    static final int SLAB_BYTES = 256 * 1024;

    private static final int START = 256;

    private final Subject subject;
    private final LocalIpc ipc;
    private final LocalSocket socket;
    private final MemorySegment ring;
    private int writeAt = START;

    HandRing(Subject subject, SimFabric fabric) throws Exception {
        this.subject = subject;
        this.ipc = fabric.localIpc();
        HandSocket tcp = HandSocket.dialling(subject, fabric);
        tcp.write(Samples.greeting(TransportMode.AUTO, false));
        UUID theirs = ((Control.Hello) tcp.read(ControlCodec.MAGIC_LENGTH)).nonce();
        UUID own = Samples.hello(TransportMode.AUTO, false).nonce();
        byte[] name = HandFrames.words(
                own.getMostSignificantBits() ^ theirs.getMostSignificantBits(),
                own.getLeastSignificantBits() ^ theirs.getLeastSignificantBits());
        LocalListener listener =
                ipc.listen(Subject.FOLDER, "hawser-" + HexFormat.of().formatHex(name));
        tcp.write(ControlCodec.encode(new Control.ShmOffer(true, true, new UUID(1, 2), new UUID(3, 4))));
        socket = Objects.requireNonNull(listener.accept());
        SharedMemory memory = ipc.allocate(ShmPath.RING_BYTES);
        ring = memory.segment();
        socket.send(HandFrames.words(3, 4), memory);
        subject.pause();
        if (subject.connection().transport().kind() != Transport.Kind.SHM) {
            throw subject.sim.failure("it reports " + subject.connection().transport());
        }
    }

    /** A message in a slab, which is then dropped and named again. */
    static List<byte[]> slabMoves() {
        byte[] record = HandFrames.record(Records.MESSAGE, 100);
        byte[] inSlab = HandFrames.frame(Frames.SLAB_DATA, 0, 0, HandFrames.words(0, 0, 5, (long) record.length << 32));
        return List.of(
                move(SLAB, record),
                move(FRAME, HandFrames.frame(Frames.SLAB_OFFER, 0, 0, HandFrames.words(5, SLAB_BYTES, 0, 0))),
                move(FRAME, inSlab),
                move(FRAME, HandFrames.frame(Frames.SLAB_DROP, 0, 0, HandFrames.words(5, 0, 0, 0))),
                move(REST, new byte[0]),
                move(FRAME, inSlab),
                move(SCRIBBLE, new byte[] {0, 0, 64}));
    }

    static byte[] move(byte kind, byte[] bytes) {
        return HandFrames.join(new byte[] {kind}, bytes);
    }

    void play(byte[] move) {
        if (move.length == 0) {
            return;
        }
        byte[] bytes = Arrays.copyOfRange(move, 1, move.length);
        switch (move[0] & 3) {
            case FRAME -> {
                write(ring, writeAt, bytes);
                writeAt += Math.ceilDiv(bytes.length, 64) * 64;
            }
            case SCRIBBLE -> {
                if (bytes.length > 2) {
                    write(ring, (bytes[0] & 0xff) | (bytes[1] & 0x3f) << 8, Arrays.copyOfRange(bytes, 2, bytes.length));
                }
            }
            case SLAB -> sendSlab(bytes);
            default -> subject.rest();
        }
        socket.wakePeer();
        subject.pause();
    }

    private void sendSlab(byte[] contents) {
        try {
            SharedMemory slab = ipc.allocate(SLAB_BYTES);
            write(slab.segment(), 0, contents);
            socket.send(new byte[1], slab);
        } catch (FabricException _) {
            // The subject has hung up.
        }
    }

    private static void write(MemorySegment to, int at, byte[] bytes) {
        if (at < to.byteSize()) {
            MemorySegment.copy(
                    bytes, 0, to, ValueLayout.JAVA_BYTE, at, (int) Math.min(bytes.length, to.byteSize() - at));
        }
    }
}
