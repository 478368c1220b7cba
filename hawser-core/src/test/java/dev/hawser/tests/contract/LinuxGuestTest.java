package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Rig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The Linux fabric while the machine changes under it. This also proves each of {@link Guest}'s faults. */
@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
@Tag(Rig.GUEST)
class LinuxGuestTest extends VerbsContract {
    @Override
    protected Testbed openTestbed() throws FabricException {
        return LinuxTestbed.devices();
    }

    @Test
    void theGidTableFollowsAVlanAndKeepsItsIndexesAcrossAHole() throws Exception {
        InetAddress first = InetAddress.ofLiteral("10.77.5.1");
        InetAddress second = InetAddress.ofLiteral("10.77.6.1");
        try (var _ = Guest.change("""
                ip link add link veth0 name vlan5 type vlan id 5
                ip link set vlan5 addrgenmode none up
                ip addr add 10.77.5.1/24 dev vlan5
                ip addr add 10.77.6.1/24 dev vlan5""", "ip link del vlan5")) {
            GidEntry entry = awaitGid(receiver.context, second);
            NetInterface vlan = server.interfaceOf(second).orElseThrow();
            assertThat(vlan.name()).isEqualTo("vlan5");
            assertThat(entry.interfaceIndex()).isEqualTo(vlan.index()).isNotEqualTo(receiver.gid.interfaceIndex());
            assertThat(entry.type()).isEqualTo(GidEntry.Type.ROCE_V2);
            assertThat(awaitGid(receiver.context, first).index()).isLessThan(entry.index());

            Rig.shell("ip addr del 10.77.5.1/24 dev vlan5");

            await("the hole", () -> gid(receiver.context, first).isEmpty());
            assertThat(gid(receiver.context, second)).contains(entry);
        }
    }

    @Test
    void aDeviceOnABondCarriesASend() throws Exception {
        InetAddress address = InetAddress.ofLiteral("10.77.7.1");
        try (var _ = Guest.change("""
                ip link add leg0 type veth peer name leg1
                ip link add bond7 mtu 1500 type bond mode active-backup
                ip link set leg0 master bond7
                ip link set leg1 up
                ip link set bond7 up
                ip addr add 10.77.7.1/24 dev bond7
                rdma link add rxe7 type rxe netdev bond7""", "rdma link del rxe7; ip link del bond7; ip link del leg0")) {
            DeviceContext context = own(server.verbs().open("rxe7"));
            try {
                assertThat(awaitGid(context, address).interfaceIndex())
                        .isEqualTo(server.interfaceOf(address).orElseThrow().index());
                Testbed.Side bond = new Testbed.Side(server, address, () -> "rxe7");
                sender = new End(this, bond);
                receiver = new End(this, bond);
                fill(sender.memory, 2);
                connectEnds();
                assertOneMessageCrosses(5000);
            } finally {
                context.close();
                sender.context.close();
                receiver.context.close();
            }
        }
    }

    @Test
    void ipv6CarriesASendAndASocket() throws Exception {
        InetAddress address = InetAddress.ofLiteral("fd77::1");
        Testbed.Side side = new Testbed.Side(server, address, Rig::serverDevice);
        sender = new End(this, side);
        receiver = new End(this, side);
        fill(sender.memory, 3);
        connectEnds();
        assertOneMessageCrosses(5000);

        ListeningSocket listener = own(server.listen(new InetSocketAddress(address, 0), 1));
        StreamSocket dialled = own(server.connect(listener.localAddress(), new InetSocketAddress(address, 0)));
        awaitReady(server, listener, Poller.READABLE);
        assertThat(own(listener.accept()).remoteAddress()).isEqualTo(dialled.localAddress());
        assertThat(dialled.localAddress().getAddress()).isEqualTo(address);
    }

    @Test
    void aPortThatGoesDownAndUpRaisesBothEvents() throws Exception {
        try (var _ = Guest.portDown()) {
            assertThat(awaitEvent(DeviceEvent.Kind.PORT_DOWN).subject()).isEqualTo(1);
            assertThat(receiver.context.queryPort(1).active()).isFalse();
        }
        assertThat(awaitEvent(DeviceEvent.Kind.PORT_UP).name()).isEqualTo("port active");
        awaitGid(receiver.context, bed.server().address());
        sender = new End(this, bed.client());
        receiver = new End(this, bed.server());
        connectEnds();
        assertOneMessageCrosses(1);
    }

    @Test
    void aRemovedDeviceLeavesTheListAndWorksOnceAddedAgain() throws Exception {
        try (var _ = Guest.deviceRemoved()) {
            try {
                assertThat(server.verbs().deviceNames()).containsExactly(Rig.clientDevice());
                assertFails(() -> server.verbs().open(Rig.serverDevice()), Errno.ENODEV);
            } finally {
                receiver.context.close();
            }
        }
        receiver = new End(this, bed.server());
        connectEnds();
        assertOneMessageCrosses(1);
    }

    @Test
    void withRoceBlockedASendRunsOutOfRetriesWhileTcpWorks() throws Exception {
        receiver.connect(sender);
        sender.pair.modify(sender.init());
        sender.pair.modify(sender.readyToReceive(receiver));
        sender.pair.modify(new Transition.ReadyToSend(0xfffffe, 12, 1, 0, 1));
        receiver.receive(1, 0, 8);
        try (var _ = Guest.roceBlocked()) {
            sender.send(2, 0, 0, 8);

            assertThat(sender.completion().status()).isEqualTo(WorkStatus.RETRY_EXCEEDED);
            assertThat(connect().server().remoteAddress().getAddress())
                    .isEqualTo(bed.client().address());
        }
    }

    @Test
    void aSendThatWasLostIsRepeated() throws Exception {
        receiver.connect(sender);
        sender.pair.modify(sender.init());
        sender.pair.modify(sender.readyToReceive(receiver));
        sender.pair.modify(new Transition.ReadyToSend(0xfffffe, 16, 7, 0, 1)); // On rxe, 7 retries are endless.
        receiver.receive(1, 0, 8);
        try (var _ = Guest.packetLoss(100)) {
            sender.send(2, 0, 0, 8);
            settle();
            assertThat(receiver.queue.poll()).isZero();
        }

        assertThat(receiver.completion()).isEqualTo(new End.Completion(1, WorkStatus.SUCCESS, 8));
    }

    @Test
    void theMemlockLimitIsWhatTheKernelEnforces() {
        String probe =
                "java --enable-native-access=ALL-UNNAMED -XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=10 -cp '%s' '%s'"
                        .formatted(Rig.childClassPath(), PinTwoMebibytes.class.getName());
        String limited = "ulimit -l 1024; ";
        String refused = "1048576 ibv_reg_mr_iova2: out of memory (ENOMEM)";

        assertThat(Rig.shell(limited + probe)).isEqualTo(Long.MAX_VALUE + " pinned");
        assertThat(Rig.shell(limited + "setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock " + probe))
                .isEqualTo(refused);
        assertThat(Rig.shell(limited + "unshare --map-root-user " + probe)).isEqualTo(refused);
    }

    static final class PinTwoMebibytes {
        private PinTwoMebibytes() {}

        public static void main(String[] args) throws FabricException {
            Fabric fabric = LinuxFabric.open();
            System.out.print(fabric.memlockLimit());
            ProtectionDomain domain = fabric.verbs().open(Rig.serverDevice()).allocateDomain();
            try {
                domain.register(fabric.allocate(2 << 20).segment(), AccessFlags.LOCAL_WRITE);
                System.out.print(" pinned");
            } catch (FabricException e) {
                System.out.print(" " + e.getMessage());
            }
        }
    }

    private static Optional<GidEntry> gid(DeviceContext context, InetAddress address) throws FabricException {
        return context.queryGids(1).stream()
                .filter(entry -> entry.gid().equals(Gid.of(address)))
                .findFirst();
    }

    private GidEntry awaitGid(DeviceContext context, InetAddress address) throws FabricException {
        await("the GID of " + address, () -> gid(context, address).isPresent());
        return gid(context, address).orElseThrow();
    }

    private DeviceEvent awaitEvent(DeviceEvent.Kind kind) throws FabricException {
        while (true) {
            awaitReady(server, receiver.context, Poller.READABLE);
            DeviceEvent event = receiver.context.nextEvent();
            if (event.kind() == kind) {
                return event;
            }
        }
    }
}
