package dev.hawser.tests.sim;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.SetupMode;
import dev.hawser.Transport;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;

/** A whole life of a connection, which the sweep interrupts at every point. */
@SuppressWarnings("ImmutableEnumChecker") // A profile is a record of plain values.
enum Scenario {
    RDMA(Profile.MLX5, Profile.MLX5, "auto"),
    RDMA_REQUIRED(Profile.RXE, Profile.IRDMA, "rdma"),
    INFINIBAND_ON_TWO_LOOPS(Profile.MLX5_INFINIBAND, Profile.MLX5_INFINIBAND, "auto"),
    TCP(null, null, "tcp"),
    NO_DEVICE_AT_THE_SERVER(Profile.MLX5, null, "auto"),
    ROCE_BLOCKED(Profile.BNXT_RE, Profile.RXE, "auto"),
    FAILOVER_AND_BACK(Profile.RXE, Profile.MLX5, "auto"),
    SOCKET_REPLACED_WITH_A_SECRET(Profile.MLX5, Profile.RXE, "auto"),
    FIRST_OF_TWO_RAILS_CUT(Profile.MLX5, Profile.MLX5, "auto"),
    CM_ON_ROCE(Profile.RXE, Profile.MLX5, "auto"),
    IWARP(Profile.SIW, Profile.SIW, "auto"),
    IWARP_BLOCKED(Profile.SIW, Profile.SIW, "auto"),
    LENDING_THROUGH_WINDOWS(Profile.RXE, Profile.MLX5, "auto"),
    LENDING_ON_IWARP(Profile.SIW, Profile.IRDMA_IWARP, "auto"),
    LENDING_ON_TCP(null, null, "tcp"),
    PEERS_DIAL_TOGETHER(Profile.MLX5, Profile.RXE, "auto"),
    PEERS_SHARE_A_PORT_ON_TWO_LOOPS(Profile.RXE, Profile.MLX5, "auto"),
    SHM(Profile.RXE, Profile.RXE, "auto"),
    SHM_REQUIRED_WITH_ANOTHER_USER(null, null, "shm"),
    LENDING_ON_SHM(null, null, "auto"),
    PEERS_ON_SHM(null, null, "auto");

    private final Profile clientDevice;
    private final Profile serverDevice;
    private final String mode;

    Scenario(Profile clientDevice, Profile serverDevice, String mode) {
        this.clientDevice = clientDevice;
        this.serverDevice = serverDevice;
        this.mode = mode;
    }

    /** Starts the client and the server, in that order. */
    void setUp(Cluster cluster) {
        cluster.model.transfers = lends() ? 4 : 0;
        start(cluster, "client", clientDevice);
        start(cluster, "server", serverDevice).listen(() -> script().fromLoop());
    }

    void begin(Cluster cluster) {
        Member client = cluster.members().get(0);
        Member server = cluster.members().get(1);
        if (isBlocked()) {
            cluster.model.rdmaBroken();
            client.host.partition(server.host, Machine.Traffic.RDMA);
        }
        if (this == FAILOVER_AND_BACK) {
            cluster.model.rdmaBroken();
            cluster.world.hardwareAfter(5_000_000, server.host.device()::breakQueuePairs);
        }
        if (this == SOCKET_REPLACED_WITH_A_SECRET) {
            cluster.world.softwareAfter(5_000_000, () -> {
                cluster.model.brokenUnlessOnRails(1);
                cluster.sim.tcp().reset(server.process());
            });
        }
        if (this == FIRST_OF_TWO_RAILS_CUT) {
            cluster.world.softwareAfter(5_000_000, () -> {
                cluster.model.brokenUnlessOnRails(2);
                server.host.cut(0);
            });
            cluster.world.softwareAfter(5_000_000_000L, () -> server.host.mend(0));
        }
        if (hasPeers()) {
            for (String name : this != PEERS_SHARE_A_PORT_ON_TWO_LOOPS ? List.of("disk") : List.of("disk", "log")) {
                cluster.bond(name, client, server, Bond.PORT, Bond.once(Script.BRIEF))
                        .startBoth();
            }
        } else {
            client.dial(server.host + ":" + Member.PORT, Options.defaults(), script());
        }
    }

    boolean lends() {
        return name().startsWith("LENDING");
    }

    boolean isBlocked() {
        return this == ROCE_BLOCKED || this == IWARP_BLOCKED;
    }

    boolean hasPeers() {
        return name().startsWith("PEERS");
    }

    /** Returns what carries a new connection once every fault is over. */
    Transport.Kind best() {
        return name().contains("SHM")
                ? Transport.Kind.SHM
                : clientDevice != null && serverDevice != null ? Transport.Kind.RDMA : Transport.Kind.TCP;
    }

    private Script script() {
        return switch (this) {
            case FAILOVER_AND_BACK -> Script.MIXED.sending(24, 12_000).thinking(Duration.ofMillis(150));
            case SOCKET_REPLACED_WITH_A_SECRET, FIRST_OF_TWO_RAILS_CUT ->
                Script.BRIEF.sending(10, 2_000).thinking(Duration.ofMillis(600));
            case CM_ON_ROCE, IWARP, IWARP_BLOCKED -> Script.BRIEF;
            case LENDING_THROUGH_WINDOWS, LENDING_ON_IWARP, LENDING_ON_TCP, LENDING_ON_SHM ->
                Script.BRIEF.sending(1, 100);
            case SHM, SHM_REQUIRED_WITH_ANOTHER_USER -> Script.MIXED.sending(8, 400_000);
            default -> Script.MIXED.sending(6, 80_000);
        };
    }

    private Member start(Cluster cluster, String name, Profile device) {
        Options.Builder options = Options.builder().set("transport", mode);
        if (this == INFINIBAND_ON_TWO_LOOPS || this == PEERS_SHARE_A_PORT_ON_TWO_LOOPS) {
            options.set(Option.LOOPS, 2);
        }
        if (this == SOCKET_REPLACED_WITH_A_SECRET || this == PEERS_DIAL_TOGETHER) {
            options.set(Option.SECRET, Cluster.SECRET);
        }
        if (this == CM_ON_ROCE || this == PEERS_SHARE_A_PORT_ON_TWO_LOOPS) {
            options.set(Option.SETUP, SetupMode.CM);
        }
        Host host;
        if (this == FIRST_OF_TWO_RAILS_CUT) {
            host = cluster.sim.twoRailHost(name, device);
            options.set(Option.RDMA_ADDRESS, Cluster.railsOf(host));
        } else {
            host = device == null ? cluster.sim.host(name) : cluster.sim.host(name, device);
        }
        if (best() == Transport.Kind.SHM) {
            cluster.colocate(host, options);
        }
        SimFabric fabric = host.newProcess();
        if (this == SHM_REQUIRED_WITH_ANOTHER_USER) {
            fabric.process().user(name);
        }
        return cluster.start(host, fabric, options.build());
    }
}
