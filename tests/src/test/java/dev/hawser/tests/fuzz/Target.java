package dev.hawser.tests.fuzz;

import static dev.hawser.tests.fuzz.HandQueuePair.withoutCredits;

import dev.hawser.TransportMode;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import dev.hawser.testkit.sim.SimFabric;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/** What can be fuzzed. The first byte of a peer's input says how far a valid handshake goes before the rest is sent. */
enum Target {
    /** One control frame, which is refused or else means the same when written again. */
    CONTROL {
        @Override
        long run(byte[] input) throws Violation {
            if (input.length < Frames.HEADER) {
                return 0;
            }
            MemorySegment frame = MemorySegment.ofArray(input.clone());
            frame.set(Bytes.INT, 4, input.length);
            Control control;
            try {
                control = ControlCodec.decode(frame, 0, input.length);
            } catch (Violation _) {
                return 0;
            }
            byte[] again = ControlCodec.encode(control);
            Control reread = ControlCodec.decode(MemorySegment.ofArray(again), 0, again.length);
            // Each malformed byte of a text becomes three, so a long one may be cut when it is written.
            if (!reread.equals(control) && !control.toString().contains("\ufffd")) {
                throw new AssertionError(control + " came back as " + reread);
            }
            return 1;
        }

        @Override
        List<byte[]> seeds() {
            return Samples.controls(new Random(2), "text").stream()
                    .map(ControlCodec::encode)
                    .toList();
        }
    },

    /** TCP bytes for a listener. */
    SERVER {
        @Override
        long run(byte[] input) throws Exception {
            return meet(input, true, (subject, peer) -> feed(HandSocket.dialling(subject, peer), input));
        }
    },

    /** TCP bytes for a node that has dialled. */
    CLIENT {
        @Override
        long run(byte[] input) throws Exception {
            return meet(input, true, (subject, peer) -> feed(HandSocket.accepting(subject, peer), input));
        }
    },

    /** SENDs, each behind a byte that gives its length: in place of the probe, after it, or on an agreed path. */
    QUEUE_PAIR {
        @Override
        long run(byte[] input) throws Exception {
            return meet(input, false, (subject, peer) -> {
                HandQueuePair queuePair = upgrade(subject, peer, stage(input));
                for (byte[] piece : pieces(input)) {
                    if (!queuePair.send(piece)) {
                        return;
                    }
                }
            });
        }

        @Override
        byte[] seed(int stage, List<byte[]> frames) {
            List<byte[]> parts = new ArrayList<>(List.of(new byte[] {(byte) stage}));
            frames.forEach(frame -> parts.addAll(List.of(new byte[] {(byte) frame.length}, withoutCredits(frame))));
            return Samples.join(parts);
        }
    },

    /** A peer's {@linkplain LogMoves moves} on the logs of an open connection. */
    LOGS {
        @Override
        long run(byte[] input) throws Exception {
            return meet(
                    input, false, (subject, peer) -> new LogMoves(subject, new HandLogs(subject, peer)).play(input));
        }

        @Override
        List<byte[]> seeds() {
            return LogMoves.seeds();
        }
    },

    /** A peer's {@linkplain HandRing moves} in shared memory, each behind a byte that gives its length. */
    RINGS {
        @Override
        long run(byte[] input) throws Exception {
            if (input.length == 0) {
                return 0;
            }
            try (Subject subject = Subject.sharingMemory()) {
                SimFabric fabric = subject.peerHost.newProcess();
                fabric.process().user((input[0] & 1) == 0 ? "hawser" : "another");
                pieces(input).forEach(new HandRing(subject, fabric)::play);
                fabric.process().kill();
                return subject.finish();
            }
        }

        @Override
        List<byte[]> seeds() {
            List<byte[]> seeds = new ArrayList<>();
            for (int user = 0; user < 2; user++) {
                seeds.add(seed(user, HandRing.slabMoves()));
                for (List<byte[]> frames : Samples.conversations()) {
                    seeds.add(seed(
                            user,
                            frames.stream()
                                    .map(frame -> HandRing.move(HandRing.FRAME, frame))
                                    .toList()));
                }
            }
            return seeds;
        }

        @Override
        byte[] seed(int user, List<byte[]> moves) {
            List<byte[]> parts = new ArrayList<>(List.of(new byte[] {(byte) user}));
            moves.forEach(move -> parts.addAll(List.of(new byte[] {(byte) move.length}, move)));
            return Samples.join(parts);
        }
    },

    CEPH {
        @Override
        long run(byte[] input) throws Exception {
            return input.length == 0 ? 0 : ForeignWires.ceph(stage(input), pieces(input));
        }

        @Override
        List<byte[]> seeds() {
            return ForeignWires.cephSeeds();
        }
    },

    EASYRDMA {
        @Override
        long run(byte[] input) throws Exception {
            return input.length == 0 ? 0 : ForeignWires.easyRdma(stage(input), pieces(input));
        }

        @Override
        List<byte[]> seeds() {
            return ForeignWires.easyRdmaSeeds();
        }
    };

    private interface Peer {
        void act(Subject subject, SimFabric fabric) throws Exception;
    }

    private static final int STAGES = 4;

    /** Runs one input, and returns how many messages or frames were accepted. Whatever it throws is a finding. */
    abstract long run(byte[] input) throws Exception;

    /** Returns the inputs to start from. The first is valid, and is accepted. */
    List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (int stage = 0; stage < STAGES; stage++) {
            for (List<byte[]> frames : Samples.conversations()) {
                seeds.add(seed(stage, frames));
            }
        }
        return seeds;
    }

    byte[] seed(int stage, List<byte[]> frames) {
        byte[] greeting = stage == 2 ? Samples.greeting(TransportMode.TCP, false) : new byte[0];
        return Samples.join(List.of(new byte[] {(byte) stage}, greeting, Samples.join(frames)));
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private static int stage(byte[] input) {
        return input[0] & (STAGES - 1);
    }

    /** Cuts what follows the first byte into pieces, each behind a byte that gives its length. */
    private static List<byte[]> pieces(byte[] input) {
        List<byte[]> pieces = new ArrayList<>();
        for (int at = 1; at < input.length; at += 1 + Byte.toUnsignedInt(input[at])) {
            pieces.add(
                    Arrays.copyOfRange(input, at + 1, Math.min(input.length, at + 1 + Byte.toUnsignedInt(input[at]))));
        }
        return pieces;
    }

    private static long meet(byte[] input, boolean withSecrets, Peer peer) throws Exception {
        if (input.length == 0) {
            return 0;
        }
        try (Subject subject = new Subject(withSecrets && stage(input) == 3)) {
            SimFabric fabric = subject.peerHost.newProcess();
            peer.act(subject, fabric);
            fabric.process().kill();
            return subject.finish();
        }
    }

    /** The bytes follow a hello for TCP, a hello that wants RDMA, nothing, or a hello that promises a proof. */
    private static void feed(HandSocket socket, byte[] input) {
        if (stage(input) != 2) {
            socket.write(
                    Samples.greeting(stage(input) == 0 ? TransportMode.TCP : TransportMode.AUTO, stage(input) == 3));
        }
        int pieceBytes = 4096 >> (input[0] >> 2 & 7);
        socket.write(Arrays.copyOfRange(input, 1, input.length), input[0] < 0 ? pieceBytes / 32 + 6 : pieceBytes);
    }

    private static HandQueuePair upgrade(Subject subject, SimFabric peer, int stage) throws Exception {
        HandSocket socket = HandSocket.dialling(subject, peer);
        HandQueuePair queuePair = new HandQueuePair(subject, peer);
        socket.write(Samples.greeting(TransportMode.AUTO, false));
        socket.read(ControlCodec.MAGIC_LENGTH);
        socket.write(ControlCodec.encode(Samples.offer(1, 1, queuePair.endpoint())));
        Control.Answer answer = (Control.Answer) socket.read(0);
        queuePair.connect(answer.endpoint());
        if (stage != 2 && !queuePair.send(withoutCredits(ControlCodec.encode(Samples.probe(1, answer.token()))))) {
            throw subject.sim.failure("the probe did not arrive");
        }
        if (stage == 0 || stage == 3) {
            socket.write(ControlCodec.encode(Samples.pathUp(1)));
        }
        return queuePair;
    }
}
