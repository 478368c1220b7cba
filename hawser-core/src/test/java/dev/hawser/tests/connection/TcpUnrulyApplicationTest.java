package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Options;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Logs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import dev.hawser.tests.support.Sneaky;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Callbacks that throw or block, on real threads. The sweep throws from each callback in turn. */
class TcpUnrulyApplicationTest {
    @Test
    void aCheckedExceptionAndALoggerThatThrowsHarmOnlyTheirConnection() throws Exception {
        try (Pair pair = new Pair(Medium.TCP);
                Logs logs = Logs.collect(_ -> Sneaky.raise(new IOException("the disk is full")))) {
            Listener second = pair.serverNode.listen("127.0.0.1:0");
            second.onAccept(_ -> Sneaky.raise(new IOException("checked")));

            Connection victim = pair.clientNode.connect(Pair.address(second));

            assertThat(Jobs.failureOf(victim.closed())).isInstanceOf(HawserException.class);
            assertThat(logs.containing("an accept handler failed")).hasSize(1);
            Pair.exchange(pair.client, pair.server);
        }
    }

    @Test
    void aBlockedLoopIsLoggedOnceWithItsStack() throws Exception {
        Semaphore release = new Semaphore(0);
        try (Pair pair = new Pair(Medium.TCP);
                Logs logs = Logs.collect()) {
            pair.server.onMessage(_ -> release.acquire());
            pair.client.send(new byte[1]);
            try {
                Rig.await("the warning", () -> !blockedInTheHandler(logs).isEmpty());
                Thread.sleep(1500);
            } finally {
                release.release();
            }

            assertThat(blockedInTheHandler(logs)).hasSize(1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", " ", "\t\r\n"})
    void aBlankSecretFileIsAnError(String path) {
        assertThatThrownBy(() -> Options.builder().set("secret-file", path))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("secret-file must be the path of a file");
    }

    private static List<?> blockedInTheHandler(Logs logs) {
        return logs.containing("has been blocked for a second").stream()
                .filter(entry -> Arrays.stream(entry.getThrown().getStackTrace())
                        .anyMatch(frame -> frame.getClassName().equals(Semaphore.class.getName())))
                .toList();
    }
}
