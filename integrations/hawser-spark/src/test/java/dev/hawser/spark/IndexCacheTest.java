package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.LongStream;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Partition {@code n} begins at the square of {@code n}, in every map. */
class IndexCacheTest {
    private static final int PARTITIONS = 300;

    private Path index;
    private IndexCache cache;
    private int reads;

    @BeforeEach
    void writeAnIndex(@TempDir Path folder) throws IOException {
        ByteBuffer offsets = ByteBuffer.allocate((PARTITIONS + 1) * Long.BYTES);
        LongStream.rangeClosed(0, PARTITIONS).forEach(n -> offsets.putLong(n * n));
        index = Files.write(folder.resolve("index"), offsets.array());
        cache = new IndexCache(
                Executors.CONF,
                (_, _) -> {
                    reads++;
                    return index.toFile();
                },
                (shuffle, map) -> folder.resolve(shuffle + "_" + map).toFile());
    }

    @Test
    void everyRangeOfPartitionsIsFoundWithOneReadForEachPage() throws IOException {
        for (int start = 0; start < PARTITIONS; start++) {
            for (int end = start + 1; end <= PARTITIONS; end += 7) {
                FileSegmentManagedBuffer block = cache.find(new ShuffleBlockBatchId(1, 2, start, end));
                assertThat(block.getFile()).hasName("1_2");
                assertThat(block.getOffset()).isEqualTo((long) start * start);
                assertThat(block.size()).isEqualTo((long) end * end - (long) start * start);
            }
        }
        assertThat(reads).isEqualTo(3);
    }

    @Test
    void whatIsNotThereIsAnError() throws IOException {
        for (int end : new int[] {PARTITIONS + 1, Integer.MAX_VALUE}) {
            assertThatThrownBy(() -> cache.find(new ShuffleBlockBatchId(1, 2, 0, end)))
                    .hasMessageContaining("beyond the end");
        }
        Files.delete(index);
        assertThatThrownBy(() -> cache.find(new ShuffleBlockBatchId(1, 3, 0, 1)))
                .isInstanceOf(IOException.class);
    }

    @Test
    void theOldestPageMakesRoom() throws IOException {
        for (int map = 0; map <= IndexCache.MAX_PAGES + 1; map++) {
            var _ = cache.find(new ShuffleBlockBatchId(1, map % (IndexCache.MAX_PAGES + 1), 0, 1));
        }
        assertThat(reads).isEqualTo(IndexCache.MAX_PAGES + 2);
    }
}
