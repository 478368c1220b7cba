package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.rdma.Profile;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two processes that listen on one port. */
class SharedPortTest extends Simulated {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void eachGetsClientsOnRdmaAndOneCarriesOnAlone(boolean iwarp) throws Exception {
        Profile profile = iwarp ? Profile.SIW : Profile.MLX5;
        Host host = sim.host("server", profile);
        client = cluster.start(sim.host("client", profile), "transport=rdma");
        List<Member> servers = List.of(cluster.start(host), cluster.start(host));
        Listener first = listen(servers.getFirst());
        Listener second = listen(servers.getLast());
        assertThatThrownBy(() -> servers.getFirst().node().listen(":9000")).isInstanceOf(HawserException.Refused.class);

        for (int i = 0; i < 8; i++) {
            call();
        }
        assertThat(servers).allMatch(each -> each.node().count(Counter.RDMA_BYTES_RECEIVED) > 0);

        await(first.closeAsync());
        call();
        call();
        await(second.closeAsync());
    }

    private static Listener listen(Member member) throws HawserException {
        Listener listener = member.node().listen(":9000", Cluster.options("reuse-port=true"));
        listener.onAccept(connection -> connection.onMessage(request -> request.reply(request)));
        return listener;
    }

    private void call() {
        Connection connection = await(client.node().connectAsync("server:9000"));
        try (Message reply = await(connection.callAsync(MemorySegment.ofArray(new byte[5]), Duration.ofSeconds(1)))) {
            assertThat(reply.size()).isEqualTo(5);
        }
        await(connection.closeAsync());
    }

    private <T> T await(CompletableFuture<T> future) {
        cluster.await("a future", future::isDone);
        return future.join();
    }
}
