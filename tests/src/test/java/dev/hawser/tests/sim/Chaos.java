package dev.hawser.tests.sim;

import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Limit;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.os.World;
import dev.hawser.testkit.sim.rdma.Device;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** The faults of a random run. Each kind has a weight that the seed picks, and most weights are 0. */
final class Chaos {
    enum Fault {
        FAILING_CALLS,
        FAILING_RDMA_CALLS,
        RDMA_PARTITION,
        TCP_PARTITION,
        PORT_DOWN,
        BROKEN_QUEUE_PAIRS,
        DEVICE_REMOVAL,
        PAUSE,
        FREEZE,
        KILL,
        POWER_LOSS,
        NO_MEMORY,
        NO_DESCRIPTORS,
        NO_MEMLOCK,
        CLOSE_CONNECTION,
        ABORT_CONNECTION,
        CANCEL_CONNECT,
        CLOSE_LISTENER,
        CLOSE_NODE,
        CUT_RAIL,
        RESET_SOCKETS,
        DELETE_LINKS,
        RESTART
    }

    /** How long a loop takes the lack of a device, or of rdma-core, for granted. */
    private static final long MISSING_DEVICE_REMEMBERED_NS = 1_000_000_000;

    private final Cluster cluster;
    private final World world;
    private final Model model;
    private final RandomGenerator random;
    private final Set<Host> withDevice;
    private final List<Fault> menu = new ArrayList<>();
    private final List<Runnable> repairs = new ArrayList<>();
    private int pauses;
    private long devicesSeenNs;

    Chaos(Cluster cluster, Set<Host> withDevice) {
        this(cluster, withDevice, List.of(Fault.values()));
    }

    /** Picks the faults from those given. */
    Chaos(Cluster cluster, Set<Host> withDevice, List<Fault> faults) {
        this.cluster = cluster;
        this.world = cluster.world;
        this.model = cluster.model;
        this.random = world.random();
        this.withDevice = withDevice;
        for (int kinds = random.nextInt(5); kinds > 0; kinds--) {
            menu.add(faults.get(random.nextInt(faults.size())));
        }
        for (Hazard hazard : Hazard.values()) {
            if (random.nextInt(3) == 0) {
                double most = hazard == Hazard.PACKET_LOSS ? 0.1 : 1;
                world.rate(hazard, most * Math.pow(random.nextDouble(), 3));
                if (hazard == Hazard.PACKET_LOSS) {
                    model.rdmaBroken();
                }
            }
        }
    }

    /** Puts a fault on the menu that this run has a use for. */
    void favour(Fault fault) {
        menu.add(fault);
    }

    /** Returns a time from a microsecond to half a minute, with every order of magnitude as likely. */
    long anyTimeNs() {
        return random.nextLong(1L << random.nextInt(10, 36));
    }

    /** Strikes one living member, if this run has faults at all. */
    void strike() {
        List<Member> living = cluster.members().stream().filter(Member::isAlive).toList();
        if (!menu.isEmpty() && !living.isEmpty()) {
            Fault fault = pick(menu);
            Member victim = pick(living);
            world.log(victim, "STRUCK by", fault);
            strike(fault, victim);
        }
    }

    /** Undoes every fault that still lasts. */
    void repair() {
        List.copyOf(repairs).forEach(this::repair);
        world.rate(Hazard.PACKET_LOSS, 0);
        cluster.sim.runFor(Duration.ofNanos(Math.max(0, devicesSeenNs - world.nowNs())));
    }

    private void strike(Fault fault, Member victim) {
        SimProcess process = victim.process();
        switch (fault) {
            case FAILING_CALLS, FAILING_RDMA_CALLS -> failCalls(process, fault == Fault.FAILING_RDMA_CALLS);
            case RDMA_PARTITION -> partition(victim.host, Machine.Traffic.RDMA);
            case TCP_PARTITION -> partition(victim.host, Machine.Traffic.TCP);
            case PORT_DOWN, BROKEN_QUEUE_PAIRS, DEVICE_REMOVAL -> breakDevice(fault, victim.host);
            case PAUSE -> pause(process);
            case FREEZE -> {
                victim.freeze();
                lasts(process::thaw);
            }
            case KILL -> victim.kill();
            case POWER_LOSS -> {
                for (Member other : cluster.members()) {
                    victim.host.partition(other.host, Machine.Traffic.TCP);
                    lasts(() -> victim.host.heal(other.host));
                }
                victim.kill();
            }
            case NO_MEMORY -> exhaust(process.memory(), model::broken);
            case NO_DESCRIPTORS -> exhaust(process.descriptors(), model::broken);
            case NO_MEMLOCK -> exhaust(process.pinned(), model::rdmaBroken);
            case CLOSE_CONNECTION -> onAnEnd(victim, End::close);
            case ABORT_CONNECTION -> onAnEnd(victim, End::abort);
            case CANCEL_CONNECT -> process.runAfter(0, victim::cancelAttempts);
            case CLOSE_LISTENER -> process.runAfter(0, victim::closeListener);
            case CLOSE_NODE -> process.runAfter(0, victim::close);
            case CUT_RAIL -> cutRail(victim.host);
            case RESET_SOCKETS -> {
                model.brokenUnlessOnRails(model.requiresRdma() ? 2 : 1);
                cluster.sim.tcp().reset(process);
            }
            case DELETE_LINKS -> process.runAfter(0, victim::deleteLinks);
            case RESTART -> cluster.bonds().forEach(Bond::revive);
        }
    }

    private void failCalls(SimProcess process, boolean rdmaOnly) {
        double rate = 0.6 * Math.pow(random.nextDouble(), 5);
        // The engine gives up on a release after three tries. Only a device's context can make up for that.
        boolean[] releaseFailed = {false};
        process.faults(call -> {
            boolean fails = (!rdmaOnly || call.isVerb())
                    && !(Model.mustWorkInTheEnd(call) && releaseFailed[0])
                    && random.nextDouble() < rate;
            if (Model.mustWorkInTheEnd(call)) {
                releaseFailed[0] = fails;
            }
            if (fails) {
                model.failed(call);
            }
            if (fails && call.name().startsWith("LOAD_")) {
                devicesSeenNs = world.nowNs() + MISSING_DEVICE_REMEMBERED_NS;
            }
            return fails;
        });
        lasts(() -> process.faults(FaultPlan.NONE));
    }

    /** A few pauses of under a second, as a garbage collector makes, are no reason to lose a connection. */
    private void pause(SimProcess process) {
        if (pauses++ < 2 && process.isRunning()) {
            model.rdmaBroken();
            process.freeze();
            lasts(process::thaw, anyTimeNs() % 1_000_000_000);
        }
    }

    private void partition(Host host, Machine.Traffic traffic) {
        Host other = pick(cluster.members()).host;
        if (traffic == Machine.Traffic.TCP) {
            model.broken();
        }
        model.rdmaBroken();
        host.machine().block(other.machine(), traffic);
        if (random.nextBoolean()) {
            other.machine().block(host.machine(), traffic);
        }
        lasts(() -> host.heal(other));
    }

    private void cutRail(Host host) {
        int rail = random.nextInt(host.rails());
        model.brokenUnlessOnRails(2);
        host.cut(rail);
        lasts(() -> host.mend(rail));
    }

    private void breakDevice(Fault fault, Host host) {
        if (!withDevice.contains(host) || host.device().isRemoved()) {
            return;
        }
        model.rdmaBroken();
        Device device = host.device();
        if (fault == Fault.PORT_DOWN) {
            device.port(1).down();
            lasts(device.port(1)::up);
        } else if (fault == Fault.DEVICE_REMOVAL) {
            device.remove();
            lasts(() -> {
                host.replaceDevice();
                devicesSeenNs = world.nowNs() + MISSING_DEVICE_REMEMBERED_NS;
            });
        } else {
            device.breakQueuePairs();
        }
    }

    private void exhaust(Limit limit, Runnable excuse) {
        long before = limit.maximum();
        if (before > limit.used() + 2) {
            excuse.run();
            limit.set(limit.used() + random.nextInt(3));
            lasts(() -> limit.set(Math.max(before, limit.maximum())));
        }
    }

    private void onAnEnd(Member victim, Consumer<End> action) {
        if (!victim.ends().isEmpty()) {
            End end = pick(victim.ends());
            end.later(0, () -> action.accept(end));
        }
    }

    private void lasts(Runnable undo) {
        lasts(undo, anyTimeNs());
    }

    private void lasts(Runnable undo, long durationNs) {
        repairs.add(undo);
        world.softwareAfter(durationNs, () -> repair(undo));
    }

    private void repair(Runnable undo) {
        if (repairs.remove(undo)) {
            undo.run();
        }
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
