package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** Secrets, the accept filter and the limits on connections, on every transport. */
abstract class AdmissionSuite {
    private static final String KEY = "correct horse battery staple";

    abstract Medium medium();

    private static Options secret(String key) {
        return Options.builder()
                .set(Option.SECRET, key.isEmpty() ? Secret.NONE : Secret.of(key.getBytes(StandardCharsets.UTF_8)))
                .build();
    }

    @Test
    void onlyAClientWithTheSameSecretGetsAnythingSpentOnIt() throws Exception {
        Options options =
                medium().options().set(Option.IDLE_TRIM, Duration.ofHours(1)).build();
        try (Node server = Node.open(options);
                Node client = Node.open(options)) {
            Listener locked = server.listen(medium().host() + ":0", secret(KEY));
            Listener open = server.listen(medium().host() + ":0");
            assertThatThrownBy(() -> client.connect(Pair.address(locked)))
                    .isInstanceOf(HawserException.Refused.class)
                    .hasMessageContaining("server requires a secret");
            assertThatThrownBy(() -> client.connect(Pair.address(open), secret(KEY)))
                    .isInstanceOf(HawserException.Refused.class)
                    .hasMessageContaining("client requires a secret");
            assertThatThrownBy(() -> client.connect(Pair.address(locked), secret(KEY + "!")))
                    .isInstanceOf(HawserException.Refused.class)
                    .hasMessageContaining("different secrets")
                    .hasMessageNotContaining(KEY);
            assertThat(Ledger.kinds(server)).doesNotContain("device", "connection");
            assertThat(Ledger.kinds(client)).doesNotContain("device", "connection");

            Connection connection = client.connect(Pair.address(locked), secret(KEY));
            Pair.exchange(connection, locked.accept(PATIENCE));
            medium().assertCarried(connection);
            assertThat(secret(KEY) + " " + server.resources()).doesNotContain(KEY);
        }
    }

    @Test
    void theFilterSeesAddressAndNameAndConnectionsAreLimited() throws Exception {
        try (Node server = Node.open(medium().options().build());
                Node client =
                        Node.open(medium().options().set(Option.NAME, "east").build())) {
            List<String> seen = new CopyOnWriteArrayList<>();
            Listener picky = server.listen(
                    medium().host() + ":0",
                    Options.defaults(),
                    (address, name) -> seen.add(address.getAddress() + name) && seen.size() > 1);
            assertThatThrownBy(() -> client.connect(Pair.address(picky)))
                    .isInstanceOf(HawserException.Refused.class)
                    .hasMessageContaining("accept filter");
            assertThat(seen.getFirst())
                    .isEqualTo(
                            client.connect(Pair.address(picky)).localAddress().getAddress() + "east");

            for (Option<Integer> limit : List.of(Option.MAX_CONNECTIONS, Option.MAX_PER_ADDRESS)) {
                Listener listener = server.listen(
                        medium().host() + ":0", Options.builder().set(limit, 1).build());
                Connection first = client.connect(Pair.address(listener));
                Connection accepted = listener.accept(PATIENCE);
                assertThatThrownBy(() -> client.connect(Pair.address(listener)))
                        .isInstanceOf(HawserException.Refused.class)
                        .hasMessageContaining(limit.name());
                first.close();
                Jobs.await(accepted.closed());
                Connection second = client.connect(Pair.address(listener));
                Pair.exchange(second, listener.accept(PATIENCE));
                medium().assertCarried(second);
            }
        }
    }
}
