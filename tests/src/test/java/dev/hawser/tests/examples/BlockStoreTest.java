package dev.hawser.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Client;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.examples.blocks.BlockServer;
import dev.hawser.examples.blocks.BlockStore;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BlockStoreTest {
    private static final int REPLICAS = 3;
    private static final int CALLERS = 200;

    @TempDir
    private Path folder;

    private final List<String> addresses = new ArrayList<>();

    @ParameterizedTest
    @EnumSource(names = {"TCP", "SHM"})
    void noCallFailsWhileTheServersRestart(Medium medium) throws Exception {
        Options options = medium.options().set("close-timeout", "5min").build();
        List<Node> servers = new ArrayList<>();
        try (Node node = Node.open(options)) {
            findAddresses(node, medium);
            for (int i = 0; i < REPLICAS; i++) {
                servers.add(start(i, options));
            }
            Client client = node.client(addresses.subList(0, REPLICAS).toArray(String[]::new));
            // Under emulation the store does about ten puts a second, so a call can queue for a minute behind the
            // others.
            BlockStore store = new BlockStore(client, Duration.ofMinutes(5));
            AtomicInteger ids = new AtomicInteger();
            AtomicBoolean stop = new AtomicBoolean();
            List<CompletableFuture<Void>> callers = IntStream.range(0, CALLERS)
                    .mapToObj(_ -> Jobs.async(() -> {
                        while (!stop.get()) {
                            int id = ids.incrementAndGet();
                            store.put(id, Noise.bytes(2000, id));
                            assertThat(store.get(id).orElseThrow()).isEqualTo(Noise.bytes(2000, id));
                        }
                    }))
                    .toList();
            for (int i = 0; i < REPLICAS; i++) {
                int before = Math.max(CALLERS, ids.get());
                Rig.await(
                        "calls on all",
                        () -> ids.get() > before + CALLERS / 2
                                && client.connections().size() == REPLICAS);
                servers.get(i).close();
                servers.set(i, start(i, options));
            }
            stop.set(true);
            for (CompletableFuture<Void> caller : callers) {
                Jobs.await(caller);
            }
            assertThat(store.get(-1)).isEmpty();
            for (int i = 0; i < REPLICAS; i++) {
                assertThat(folder.resolve("replica" + i).toFile().list()).hasSize(ids.get());
            }
            assertThat(node.count(medium.sent())).isPositive();
            medium.assertOthersCarriedNothing(node::count);
        } finally {
            servers.forEach(Node::close);
        }
    }

    @Test
    @Tag(Rig.RDMA)
    @Tag(Rig.DIRECT)
    void norOnRdma() throws Exception {
        noCallFailsWhileTheServersRestart(Medium.RDMA);
    }

    private void findAddresses(Node node, Medium medium) throws Exception {
        List<Listener> taken = new ArrayList<>();
        while (taken.size() < 2 * REPLICAS) {
            taken.add(node.listen(medium.host() + ":0"));
            addresses.add(medium.host() + ":" + taken.getLast().address().getPort());
        }
        taken.forEach(Listener::close);
    }

    private Node start(int index, Options options) throws Exception {
        Node node = Node.open(options);
        List<String> others = new ArrayList<>(addresses.subList(REPLICAS, 2 * REPLICAS));
        String own = others.remove(index);
        BlockServer.start(
                node, Files.createDirectories(folder.resolve("replica" + index)), addresses.get(index), own, others);
        return node;
    }
}
