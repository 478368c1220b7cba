package dev.hawser.internal.path;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalListener;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Jobs;
import java.util.SplittableRandom;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Two real processes write to each other's rings as fast as they can, and sleep at random moments. There are no timers here, so a lost wake-up stops them for good, and a store that is seen out of order shows as a wrong word.
 */
@Tag("slow")
class RingPairStressTest {
    private static final int FRAMES = 2_000_000;
    private static final long PATIENCE_NS = 60_000_000_000L;

    private final Fabric fabric = LinuxFabric.open();
    private final LocalIpc ipc = fabric.localIpc();
    private final byte[] bytes = new byte[LocalSocket.MAX_BYTES];

    RingPairStressTest() throws FabricException {}

    @Test
    void noFrameIsTornAndNoWakeUpIsLost() {
        String name = "hawser-test-" + UUID.randomUUID();
        var first = Jobs.async(() -> assertThat(ChildJvm.run("", "", RingPairStressTest.class, name + " listen"))
                .matches("done, after [1-9][0-9]{2,} sleeps"));
        assertThat(ChildJvm.run("", "", RingPairStressTest.class, name + " connect"))
                .matches("done, after [1-9][0-9]{2,} sleeps");
        first.join();
    }

    static void main(String[] arguments) throws Exception {
        new RingPairStressTest().run(arguments[0], arguments[1].equals("listen"));
    }

    private void run(String name, boolean listens) throws Exception {
        LocalSocket socket = meet(name, listens ? ipc.listen("", name) : null);
        Poller poller = fabric.openPoller();
        poller.watch(socket, Poller.READABLE, _ -> {});
        SharedMemory own = ipc.allocate(RingPair.BYTES);
        socket.send(new byte[1], own);
        poller.poll(PATIENCE_NS, () -> {});
        socket.read(bytes);
        IO.println("done, after "
                + exchange(new RingPair(own, socket.mapReceived(RingPair.BYTES), socket), socket, poller) + " sleeps");
    }

    private LocalSocket meet(String name, LocalListener listener) throws Exception {
        for (long startNs = System.nanoTime(); System.nanoTime() - startNs < PATIENCE_NS; Thread.sleep(10)) {
            try {
                LocalSocket socket = listener != null ? listener.accept() : ipc.connect("", name);
                if (socket != null) {
                    return socket;
                }
            } catch (FabricException _) {
                // The other process is still starting.
            }
        }
        throw new AssertionError("the other process did not come");
    }

    /** Each end runs at most a few frames ahead of the other, or at times as far as its ring allows. */
    private int exchange(RingPair rings, LocalSocket socket, Poller poller) throws Exception {
        SplittableRandom random = new SplittableRandom();
        int sleeps = 0;
        int idle = 0;
        for (long sent = 0, received = 0; sent < FRAMES || received < FRAMES; ) {
            boolean mayWrite = sent < FRAMES && sent - received < ((received & 0x4000) == 0 ? 1 : 1000);
            boolean blocked = mayWrite && !rings.makeRoom(lengthOf(sent));
            rings.setBlocked(blocked);
            if (mayWrite && !blocked) {
                write(rings, sent++);
            }
            rings.wakePeer();
            long lead = rings.peek();
            if (lead != 0) {
                received += read(rings, lead, received);
            }
            idle = lead != 0 || (mayWrite && !blocked) ? random.nextInt(1 << random.nextInt(16)) : idle - 1;
            if (idle < 0) {
                boolean peerGone = socket.read(bytes) < 0;
                rings.arm();
                if (rings.peek() == 0 && !(blocked && rings.hasNewRoom())) {
                    sleeps++;
                    long startNs = System.nanoTime();
                    poller.poll(PATIENCE_NS, () -> {});
                    if (peerGone || System.nanoTime() - startNs >= PATIENCE_NS) {
                        throw new AssertionError(
                                "no wake-up came, with " + sent + " sent and " + received + " received");
                    }
                }
            }
        }
        return sleeps;
    }

    private static int lengthOf(long number) {
        return Long.BYTES * (2 + (int) (number % 61 == 0 ? number % 530 : number % 23));
    }

    private static void write(RingPair rings, long number) {
        for (int at = Long.BYTES; at < lengthOf(number); at += Long.BYTES) {
            rings.set(rings.writeAt() + at, number * at);
        }
        rings.publish(Frames.lead(Frames.DATA, 0, 0, lengthOf(number)));
    }

    private static int read(RingPair rings, long lead, long number) throws Violation {
        int start = rings.locate(lead);
        boolean data = Frames.type(lead) == Frames.DATA;
        for (int at = lengthOf(number) - Long.BYTES; data && at > 0; at -= Long.BYTES) {
            if (Frames.length(lead) != lengthOf(number) || rings.word(start + at) != number * at) {
                throw new AssertionError("frame " + number + " is torn at " + at);
            }
        }
        rings.consume(lead);
        return data ? 1 : 0;
    }
}
