package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Options;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Port;
import dev.hawser.testkit.sim.rdma.Profile;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RoceAddressingTest extends Simulated {
    private static final String ADDRESS = "192.0.2.50";

    private final Host near = sim.emptyHost("client");
    private final Host far = sim.host("server", Profile.MLX5);
    private final Device device = near.addDevice(Profile.MLX5);
    private final Port port = device.port(1);

    @Test
    void version2IsChosenThoughVersion1ComesFirst() {
        near.addAddress(ADDRESS, port, 0);
        start();
        exchangeOverRdma();
        assertThat(chosen(port))
                .extracting(GidEntry::type, GidEntry::gid)
                .containsExactly(GidEntry.Type.ROCE_V2, gid(ADDRESS));
        assertThat(route(device).remoteGid()).isEqualTo(Gid.of(far.address()));
    }

    @Test
    void version1IsUsedWhereThereIsNothingElse() {
        near.addAddress(ADDRESS, port, 0);
        List.of(port, far.device().port(1))
                .forEach(each -> each.removeGids(gid -> gid.type() == GidEntry.Type.ROCE_V2));
        start();
        exchangeOverRdma();
        assertThat(chosen(port).type()).isEqualTo(GidEntry.Type.ROCE_V1);
    }

    @Test
    void theAddressPicksTheDeviceAndThePort() {
        near.addAddress("198.51.100.1", port, 0);
        Device second = near.addDevice(Profile.BNXT_RE);
        near.addAddress("203.0.113.1", second.port(1), 0);
        near.addAddress(ADDRESS, second.addPort(), 0);
        start();
        exchangeOverRdma();
        assertThat(device.transitions()).isEmpty();
        assertThat(route(second).port()).isEqualTo(2);
    }

    @Test
    void anAddressOnAVlanPicksThatVlansEntry() {
        port.addGids(InetAddress.ofLiteral("198.51.100.1"), new NetInterface("other", 99, ""), 200);
        NetInterface vlan = near.addAddress("198.51.100.1", port, 100);
        far.addAddress("198.51.100.2", far.device().port(1), 100);
        start();
        overRdmaTo("198.51.100.2:7471");
        assertThat(chosen(port).interfaceIndex()).isEqualTo(vlan.index());
    }

    @Test
    void anIpv6AddressPicksItsOwnEntry() {
        near.addAddress(ADDRESS, port, 0);
        near.addAddress("2001:db8::1", port, 0);
        far.addAddress("2001:db8::2", far.device().port(1), 0);
        start();
        overRdmaTo("[2001:db8::2]:7471");
        assertThat(chosen(port).gid()).isEqualTo(gid("2001:db8::1"));
    }

    @Test
    void holesInTheTableAreSkipped() {
        NetInterface nic = near.addAddress(ADDRESS, port, 0);
        port.removeGids(_ -> true);
        port.setGid(new GidEntry(7, gid(ADDRESS), GidEntry.Type.ROCE_V1, nic.index()), 0);
        port.setGid(new GidEntry(200, gid(ADDRESS), GidEntry.Type.ROCE_V2, nic.index()), 0);
        start();
        exchangeOverRdma();
        assertThat(route(device).gidIndex()).isEqualTo(200);
    }

    @Test
    void aDeviceWhoseTableCannotBeReadDoesNotHideTheNext() {
        Device second = near.addDevice(Profile.MLX5);
        near.addAddress(ADDRESS, second.port(1), 0);
        start();
        client.process().faults(FaultPlan.once(Call.QUERY_GIDS));
        exchangeOverRdma();
        assertThat(second.transitions()).isNotEmpty();
    }

    @Test
    void eachConnectionReadsTheTablesAsTheyAreNow() {
        NetInterface nic = near.addAddress(ADDRESS, port, 0);
        start();
        exchangeOverRdma();
        port.removeGids(_ -> true);
        port.setGid(new GidEntry(9, gid(ADDRESS), GidEntry.Type.ROCE_V2, nic.index()), 0);
        port.mtu(512);
        exchangeOverRdma();
        assertThat(route(device).gidIndex()).isEqualTo(9);
        assertThat(last(far.device(), Transition.ReadyToReceive.class).mtu()).isEqualTo(512);
    }

    @Test
    void aConnectionWhoseEntryMovesFindsItAgain() {
        NetInterface nic = near.addAddress(ADDRESS, port, 0);
        start();
        End end = connect(Script.MIXED.sending(400, 1000).thinking(Duration.ofSeconds(1)));
        model.rdmaBroken();
        port.removeGids(_ -> true);
        port.setGid(new GidEntry(9, gid(ADDRESS), GidEntry.Type.ROCE_V2, nic.index()), 0);
        cluster.await(
                "RDMA is back",
                () -> route(device).gidIndex() == 9
                        && end.connection.transport().rdma());
        cluster.awaitEnd(end);
        assertThat(end.peer().received()).isEqualTo(400);
    }

    @Test
    void rdmaCanUseAnotherAddressThanTcp() {
        near.addAddress(ADDRESS);
        near.addAddress("198.51.100.1", port, 0);
        start("rdma-address=198.51.100.1");
        End end = exchangeOverRdma();
        assertThat(end.connection.localAddress().getHostString()).isEqualTo(ADDRESS);
        assertThat(route(far.device()).remoteGid()).isEqualTo(gid("198.51.100.1"));
    }

    @Test
    void deviceAndPortAndEntryCanBeNamed() {
        near.addAddress(ADDRESS, port, 0);
        Device second = near.addDevice(Profile.RXE);
        near.addAddress("203.0.113.1", second.port(1), 0);
        Port named = second.addPort();
        near.addAddress("198.51.100.1", named, 0);
        near.addAddress("198.51.100.2", named, 0);
        start("device=rxe_0", "device-port=2", "gid-index=2");
        exchangeOverRdma();
        assertThat(route(second))
                .extracting(Transition.Route::port, Transition.Route::gidIndex)
                .containsExactly(2, 2);
        assertThat(route(far.device()).remoteGid()).isEqualTo(gid("198.51.100.2"));
    }

    @ParameterizedTest
    @CsvSource({"device=mlx5_9, mlx5_9", "device-port=3, device-port 3", "gid-index=77, gid-index 77"})
    void anOverrideThatMatchesNothingIsNamed(String setting, String words) {
        near.addAddress(ADDRESS, port, 0);
        start(setting);
        assertThat(exchangeOverTcp()).contains(words);
    }

    @Test
    void anAddressThatNoPortServesIsNamed() {
        near.addAddress(ADDRESS);
        near.addAddress("198.51.100.1", port, 0);
        start();
        assertThat(exchangeOverTcp()).contains(ADDRESS, "rdma-address");
    }

    @Test
    void aPortThatIsDownIsNamed() {
        near.addAddress(ADDRESS, port, 0);
        port.down();
        start();
        assertThat(exchangeOverTcp()).contains("mlx5_0 port 1 is down");
    }

    private void start(String... clientSettings) {
        client = cluster.start(near, clientSettings);
        server = cluster.serve(far, Script.MIXED);
    }

    private void overRdmaTo(String address) {
        End end = cluster.established(client.dial(address, Options.defaults(), Script.MIXED));
        cluster.awaitEnd(end);
        cluster.assertCarried(end, true);
    }

    private GidEntry chosen(Port from) {
        return from.gids().stream()
                .filter(gid -> gid.index() == route(device).gidIndex())
                .findFirst()
                .orElseThrow();
    }

    private static Gid gid(String literal) {
        return Gid.of(InetAddress.ofLiteral(literal));
    }
}
