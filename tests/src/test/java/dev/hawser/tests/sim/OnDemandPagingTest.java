package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.Resource;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No software device has on-demand paging, so it runs only here. */
class OnDemandPagingTest extends Simulated {
    private End busy() {
        End end = connect(Script.MIXED.then(Script.Ending.HOLD));
        sim.runFor(Duration.ofMillis(100));
        cluster.assertCarried(end, true);
        return end;
    }

    private long pinnedForBuffers() {
        return client.node().resources().getFirst().flatten().stream()
                .filter(entry -> entry.kind().equals("registration"))
                .mapToLong(Resource::pinnedBytes)
                .sum();
    }

    @Test
    void itIsOffByDefault() {
        startPair(Profile.MLX5, Script.MIXED);
        assertThat(busy().connection.transport().detail()).doesNotContain("on-demand");
        assertThat(pinnedForBuffers()).isPositive();
    }

    @ParameterizedTest
    @ValueSource(strings = {"preferred", "required"})
    void aDeviceThatHasItPinsNoBuffer(String mode) {
        startPair(Profile.MLX5, Script.MIXED, "on-demand-paging=" + mode);
        assertThat(busy().connection.transport().detail()).contains("on-demand paging");
        assertThat(pinnedForBuffers()).isZero();
    }

    @Test
    void aDeviceThatLacksItUsesThePoolsAndSaysSo() {
        world.trace().keepAll();
        startPair(Profile.RXE, Script.MIXED, "on-demand-paging=preferred");
        assertThat(busy().connection.transport().detail()).doesNotContain("on-demand");
        assertThat(pinnedForBuffers()).isPositive();
        assertThat(world.trace().toString()).contains("pins its pools instead of on-demand paging");
    }

    @Test
    void aDeviceThatLacksItIsNotUsedWhereItIsRequired() {
        startPair(Profile.RXE, Script.MIXED, "on-demand-paging=required");
        assertThat(exchangeOverTcp()).contains("lacks implicit on-demand paging");
    }

    @Test
    void thatIsAnErrorWhereRdmaIsRequiredToo() {
        startPair(Profile.RXE, Script.MIXED, "on-demand-paging=required", "transport=rdma");
        assertThat(cluster.refusal(client, server))
                .isInstanceOf(HawserException.RdmaUnavailable.class)
                .hasMessageContaining("on-demand-paging");
    }
}
