package dev.hawser.etcd;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Node;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** It runs alone, because it looks at every thread of the JVM. */
@Isolated
class ThreadsTest extends Cluster {
    @Test
    void closeLeavesNoThreadAfterAnOutageOrFromTheHandler() throws Exception {
        Node first = node();
        Node second = node();
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        CompletableFuture<Membership> joined = new CompletableFuture<>();
        CompletableFuture<Boolean> unreachable = new CompletableFuture<>();
        CompletableFuture<Boolean> closedItself = new CompletableFuture<>();
        joined.complete(Membership.builder(first, "a", EtcdServer.url(etcd.port))
                .timeToLive(LONG)
                .onEvent(event -> {
                    if (event instanceof Membership.Unreachable) {
                        unreachable.complete(true);
                    } else if (event instanceof Membership.Joined) {
                        joined.join().close();
                        closedItself.complete(true);
                    }
                })
                .join(PATIENCE));
        etcd.kill();
        unreachable.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        etcd.start();
        try (var _ = Membership.builder(second, "b", EtcdServer.url(etcd.port)).join(PATIENCE)) {
            closedItself.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        }

        // The pools that gRPC and Netty share among all their users end after a second of idleness.
        try {
            await("the threads to end", () -> startedSince(before).isEmpty());
        } catch (AssertionError e) {
            assertThat(startedSince(before)).isEmpty();
        }
    }

    /**
     * A shared pool that an earlier test started counts as well. The JDK's and JUnit's threads do not, nor does the one
     * cleaner that Vert.x's class keeps for good.
     */
    private static List<String> startedSince(Set<Thread> before) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !before.contains(thread) || thread.getName().matches("(grpc|vert|jetcd|global).*"))
                .map(Thread::getName)
                .filter(name -> !name.matches("(process reaper|ForkJoinPool|Cleaner-).*"))
                .toList();
    }
}
