package dev.hawser.testkit.sim.tcp;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.World;
import org.jspecify.annotations.Nullable;

/** One attempt to connect. Like Linux, it repeats an unanswered SYN after 1, 2, 4 s and so on, six times. */
final class Dial {
    private static final int RETRIES = 6;
    private static final long FIRST_RETRY_NS = 1_000_000_000;

    private final TcpNetwork network;
    private final Endpoint dialer;
    private final @Nullable Machine target;
    private final @Nullable Tamper tamper;
    private final World world;
    private int attempts;

    Dial(TcpNetwork network, Endpoint dialer, @Nullable Machine target, @Nullable Tamper tamper) {
        this.network = network;
        this.dialer = dialer;
        this.target = target;
        this.tamper = tamper;
        this.world = dialer.machine.world();
    }

    void start() {
        world.hardwareAfter(world.latencyNs(Wire.LATENCY_NS), this::sendSyn);
    }

    private void sendSyn() {
        if (dialer.isClosed()) {
            return;
        }
        if (attempts > RETRIES) {
            dialer.fail(Errno.ETIMEDOUT);
            return;
        }
        if (target == null
                || dialer.machine.obstacle(dialer.local.getAddress(), target, dialer.remote.getAddress()) != null
                || !target.reaches(dialer.machine, Machine.Traffic.TCP)
                || !answeredBy(target)) {
            world.hardwareAfter(FIRST_RETRY_NS << attempts++, this::sendSyn);
        }
    }

    private boolean answeredBy(Machine machine) {
        SimListener listener = network.listenerFor(machine, dialer.remote, dialer.local.getPort());
        if (listener == null) {
            world.hardwareAfter(world.latencyNs(Wire.LATENCY_NS), () -> dialer.fail(Errno.ECONNREFUSED));
            return true;
        }
        if (listener.isFull()) {
            return false;
        }
        Endpoint accepted =
                new Endpoint(machine, /* local= */ dialer.remote, /* remote= */ dialer.local, dialer.bufferBytes);
        dialer.connected(new Wire(dialer, accepted, true, tamper));
        accepted.connected(new Wire(accepted, dialer, false, tamper));
        listener.enqueue(accepted);
        return true;
    }
}
