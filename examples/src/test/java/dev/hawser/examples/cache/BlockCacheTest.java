package dev.hawser.examples.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.testkit.LeakCheck;
import dev.hawser.testkit.TestHost;
import dev.hawser.testkit.TestNetwork;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(LeakCheck.class)
class BlockCacheTest {
    @AutoClose
    private final TestNetwork network = TestNetwork.create();

    private static MemorySegment block(int value) {
        return MemorySegment.ofArray(new byte[BlockCache.BLOCK_BYTES]).fill((byte) value);
    }

    @Test
    void clientsReadOneSidedlyAndNeverSeeTheNextBlockThroughAnOldKey() throws Exception {
        TestHost host = network.rdmaHost("cache");
        try (Node serverNode = host.openNode();
                Node clientNode = network.rdmaHost("client").openNode();
                BlockCache cache = new BlockCache(serverNode, ":0", 1, Duration.ofMinutes(5));
                Connection connection = clientNode.connect(host.address() + ":" + cache.port());
                Region into = clientNode.allocate(BlockCache.BLOCK_BYTES)) {
            CacheClient client = new CacheClient(connection);
            cache.put(1, block(1));
            for (int i = 0; i < 10; i++) {
                assertThat(client.read(1, into)).isTrue();
            }
            client.renew();
            assertThat(into.segment().mismatch(block(1))).isEqualTo(-1);
            assertThat(connection.count(Counter.RDMA_BYTES_READ)).isEqualTo(10L * BlockCache.BLOCK_BYTES);
            assertThat(serverNode.count(Counter.MESSAGES_RECEIVED)).isOne();

            cache.put(2, block(2));
            assertThat(client.read(1, into)).isFalse();
            assertThat(client.read(2, into)).isTrue();
            cache.put(2, block(3));
            assertThat(client.read(2, into)).isTrue();
            assertThat(into.segment().mismatch(block(3))).isEqualTo(-1);
        }
    }
}
