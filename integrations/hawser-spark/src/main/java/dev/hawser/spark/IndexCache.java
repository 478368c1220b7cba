package dev.hawser.spark;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.storage.ShuffleBlockBatchId;

/**
 * Finds blocks as Spark's resolver does, but keeps the pages of index files that it read last, since every reducer asks for the same ones. It is only for maps whose ids are those of their task attempts, so that an index never changes. Thread-safe.
 */
final class IndexCache implements BlockServer.Index {
    /** Names one of a map task's files. */
    interface Naming {
        File of(int shuffle, long map);
    }

    static final int OFFSETS_PER_PAGE = 128;
    /** About 6 MiB of heap. */
    static final int MAX_PAGES = 4096;

    private record Key(int shuffle, long map, int number) {}

    private record Page(File data, ByteBuffer offsets) {}

    private final TransportConf conf;
    private final Naming indexFiles;
    private final Naming dataFiles;
    private final SequencedMap<Key, Page> pages = new LinkedHashMap<>(16, 0.75f, true);

    IndexCache(TransportConf conf, Naming indexFiles, Naming dataFiles) {
        this.conf = conf;
        this.indexFiles = indexFiles;
        this.dataFiles = dataFiles;
    }

    @Override
    public FileSegmentManagedBuffer find(ShuffleBlockBatchId block) throws IOException {
        Page first = pageOf(block, block.startReduceId());
        long start = offsetIn(first, block, block.startReduceId());
        long end = offsetIn(pageOf(block, block.endReduceId()), block, block.endReduceId());
        if (start < 0 || end < start) {
            throw new IOException("the index of " + block + " is damaged");
        }
        return new FileSegmentManagedBuffer(conf, first.data, start, end - start);
    }

    private static long offsetIn(Page page, ShuffleBlockBatchId block, int partition) throws IOException {
        int at = partition % OFFSETS_PER_PAGE * Long.BYTES;
        if (at + Long.BYTES > page.offsets.limit()) {
            throw new IOException(block + " lies beyond the end of its index");
        }
        return page.offsets.getLong(at);
    }

    private Page pageOf(ShuffleBlockBatchId block, int partition) throws IOException {
        Key key = new Key(block.shuffleId(), block.mapId(), partition / OFFSETS_PER_PAGE);
        Page page;
        synchronized (pages) {
            page = pages.get(key);
        }
        if (page == null) {
            page = read(key);
            synchronized (pages) {
                pages.put(key, page);
                if (pages.size() > MAX_PAGES) {
                    pages.pollFirstEntry();
                }
            }
        }
        return page;
    }

    private Page read(Key key) throws IOException {
        ByteBuffer offsets = ByteBuffer.allocate(OFFSETS_PER_PAGE * Long.BYTES);
        long start = (long) key.number * offsets.capacity();
        try (FileChannel index =
                FileChannel.open(indexFiles.of(key.shuffle, key.map).toPath())) {
            while (offsets.hasRemaining() && index.read(offsets, start + offsets.position()) >= 0) {
                // Up to the end of the page, or of the file.
            }
        }
        return new Page(dataFiles.of(key.shuffle, key.map), offsets.flip());
    }
}
