package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.testkit.sim.rdma.Profile;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The options for real NICs reach the device as they should. */
class LeversTest extends Simulated {
    LeversTest() {
        world.trace().keepAll();
    }

    @Test
    void eachLoopTakesTheNextCompletionVector() {
        startPair(Profile.MLX5, Script.BRIEF, "loops=2", "completion-vector=3");
        exchangeOverRdma();
        exchangeOverRdma();
        assertThat(world.trace().toString())
                .contains("on vector 3", "on vector 0")
                .doesNotContain("on vector 1", "on vector 2");
    }

    @Test
    void hugePagesAreAskedForOnTheDevicesNode() {
        startPair(Profile.MLX5, Script.MIXED, "huge-pages=true");
        exchangeOverRdma();
        assertThat(world.trace().toString()).contains("asks for 1 huge pages on node 1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"direct", "cm"})
    void eachQueuePairCanDrawAFlowLabelOfItsOwn(String setup) {
        client = cluster.start(sim.host("client", Profile.MLX5), "flow-label=-1", "setup=" + setup);
        server = cluster.serve(sim.host("server", Profile.MLX5), Script.BRIEF, "flow-label=0x12345");
        exchangeOverRdma();
        int first = route(client.host.device()).flowLabel();
        exchangeOverRdma();
        assertThat(List.of(first, route(client.host.device()).flowLabel()))
                .doesNotHaveDuplicates()
                .doesNotContain(0);
        assertThat(route(server.host.device()).flowLabel()).isEqualTo(0x12345);
    }
}
