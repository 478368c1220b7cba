package dev.hawser.tests.lease;

import static dev.hawser.tests.lease.Loopback.HOUR;
import static dev.hawser.tests.lease.Loopback.PATIENCE;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Ledger.kinds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Region;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Exposures as items of a lease. */
class ExposuresTest {
    @Test
    void anExposureMovesButCannotBeDetachedAndEndsBeforeTheApplicationsItems() throws Exception {
        try (Loopback net = new Loopback(PATIENCE)) {
            Connection connection = net.connect();
            Region region = net.node.allocate(64);
            Lease from = net.node.grant(HOUR);
            Lease to = net.node.grant(HOUR);
            Exposure exposure = from.expose(connection, region, Access.READ);
            assertThatIllegalArgumentException().isThrownBy(() -> from.detach(exposure));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> net.other.grant(HOUR).expose(connection, region, Access.READ))
                    .withMessageContaining("another node");
            from.move(exposure, to);
            from.revoke();
            assertThat(to.items()).containsExactly(exposure);

            CompletableFuture<List<String>> openThen = new CompletableFuture<>();
            to.attach(() -> openThen.complete(kinds(net.node)));
            to.revoke();
            assertThat(await(openThen)).contains("item").doesNotContain("exposure");
        }
    }

    @Test
    void nothingThatIsExposedWhileALeaseEndsOutlivesIt() throws Exception {
        try (Loopback net = new Loopback(PATIENCE)) {
            List<Connection> onEachLoop = List.of(net.connect(), net.connect());
            Region region = net.node.allocate(64);
            int exposed = 0;
            for (int round = 1; round <= 40; round++) {
                Lease lease = net.node.grant(Duration.ofNanos(50_000L * round));
                CompletableFuture<List<String>> openAtTheEnd = lease.ended().thenApply(_ -> kinds(net.node));
                try {
                    for (int i = 0; i < 500; i++) {
                        lease.expose(onEachLoop.get(i % 2), region, Access.READ);
                        exposed++;
                    }
                } catch (HawserException.Closed _) {
                    assertThat(lease.isLive()).isFalse();
                }
                assertThat(await(openAtTheEnd)).doesNotContain("exposure");
            }
            assertThat(exposed).isPositive();
            region.close();
        }
    }
}
