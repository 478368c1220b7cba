package dev.hawser.tests.sim;

import dev.hawser.Options;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;

/** A whole life of a connection, which the sweep interrupts at every point. */
@SuppressWarnings("ImmutableEnumChecker") // A profile is a record of plain values.
enum Scenario {
    RDMA(Profile.MLX5, Profile.MLX5, "auto"),
    RDMA_REQUIRED(Profile.RXE, Profile.IRDMA, "rdma"),
    INFINIBAND_ON_TWO_LOOPS(Profile.MLX5_INFINIBAND, Profile.MLX5_INFINIBAND, "auto"),
    TCP(null, null, "tcp"),
    NO_DEVICE_AT_THE_SERVER(Profile.MLX5, null, "auto"),
    ROCE_BLOCKED(Profile.BNXT_RE, Profile.RXE, "auto"),
    FAILOVER_AND_BACK(Profile.RXE, Profile.MLX5, "auto");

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
        String[] settings = {"transport=" + mode, "loops=" + (this == INFINIBAND_ON_TWO_LOOPS ? 2 : 1)};
        cluster.start(host(cluster, "client", clientDevice), settings);
        cluster.serve(host(cluster, "server", serverDevice), script().fromLoop(), settings);
    }

    void begin(Cluster cluster) {
        Member client = cluster.members().get(0);
        Member server = cluster.members().get(1);
        if (this == ROCE_BLOCKED) {
            cluster.model.rdmaBroken();
            client.host.partition(server.host, Machine.Traffic.RDMA);
        }
        if (this == FAILOVER_AND_BACK) {
            cluster.model.rdmaBroken();
            cluster.world.hardwareAfter(5_000_000, server.host.device()::breakQueuePairs);
        }
        client.dial(server.host + ":" + Member.PORT, Options.defaults(), script());
    }

    /** Returns whether RDMA carries a new connection once every fault is over. */
    boolean hasRdma() {
        return clientDevice != null && serverDevice != null;
    }

    private Script script() {
        return this == FAILOVER_AND_BACK
                ? Script.MIXED.sending(16, 20_000).thinking(Duration.ofMillis(300))
                : Script.MIXED.sending(6, 80_000);
    }

    private static Host host(Cluster cluster, String name, Profile device) {
        return device == null ? cluster.sim.host(name) : cluster.sim.host(name, device);
    }
}
