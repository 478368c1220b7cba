package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Rig;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A short run of what {@code tools/drill soak} does at length. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
@Tag(Rig.DIRECT)
class SoakTest {
    @Test
    @Timeout(value = 5, unit = TimeUnit.MINUTES)
    void aServerStaysFlatWhileClientsCloseAbortAndAreKilled() {
        String report = Rig.shell("../tools/soak-server 20", Duration.ofMinutes(5));
        assertThat(report)
                .containsPattern("server after +queue pairs 0, .* pinned 0 KiB")
                .containsPattern("clients killed +[1-9]");
    }
}
