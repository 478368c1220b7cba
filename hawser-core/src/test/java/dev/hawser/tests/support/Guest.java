package dev.hawser.tests.support;

import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** The faults that a test tagged {@link Rig#GUEST} can inject. */
public final class Guest {
    /** A change to the guest, which lasts until it is closed. */
    public interface Fault extends AutoCloseable {
        @Override
        void close();
    }

    private Guest() {}

    /** Drops a share of all packets between the two addresses, TCP's too, in both directions. */
    public static Fault packetLoss(double percent) {
        return change(
                "for v in veth0 veth1; do tc qdisc add dev $v root netem limit 100000 loss " + percent + "%; done",
                "for v in veth0 veth1; do tc qdisc del dev $v root; done");
    }

    /** Drops RoCE's UDP packets between the two addresses, and lets TCP through. */
    public static Fault roceBlocked() {
        return change("""
                for v in veth0 veth1; do
                  tc qdisc add dev $v clsact
                  tc filter add dev $v ingress protocol ip u32 \\
                    match ip protocol 17 0xff match ip dport 4791 0xffff action drop
                done""", "for v in veth0 veth1; do tc qdisc del dev $v clsact; done");
    }

    /** Takes the server's link down, which stops TCP too. */
    public static Fault portDown() {
        Fault down = change("ip link set veth0 down", "wire-up");
        return () -> {
            down.close();
            awaitDevices();
        };
    }

    /** Removes the server's device. The removal ends, and closing the fault succeeds, only once no context is open. */
    public static Fault deviceRemoved() {
        requireGuest();
        String device = Rig.serverDevice();
        Shell removal = new Shell("rdma link del " + device);
        Rig.await(
                "the removal of " + device,
                () -> Rig.list(Path.of("/sys/class/infiniband_verbs")).stream()
                        .noneMatch(entry -> Rig.read(entry.resolve("ibdev")).equals(Optional.of(device))));
        return () -> {
            removal.await(Rig.PATIENCE);
            Rig.shell("rdma link add %s type %s netdev veth0".formatted(device, Rig.driver()));
            awaitDevices();
        };
    }

    /** Changes the guest with one command, and returns the fault that runs the other. */
    public static Fault change(String apply, String undo) {
        requireGuest();
        Rig.shell(apply);
        return () -> Rig.shell(undo);
    }

    private static void awaitDevices() {
        Rig.await(
                "both ports to be active",
                () -> Stream.of(Rig.serverDevice(), Rig.clientDevice())
                        .allMatch(device -> Rig.read(Rig.DEVICES.resolve(device + "/ports/1/state"))
                                .equals(Optional.of("4: ACTIVE"))));
    }

    private static void requireGuest() {
        if (!Rig.inGuest()) {
            throw new IllegalStateException("Faults are injected only in the guest: tag this test \"guest\"");
        }
    }
}
