package dev.hawser.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.storage.ShuffleBlockBatchId;

/** Fetches one block into a file, a range at a time, so its size is no limit and no loop waits for a disk. For one thread. */
final class Download {
    private static final int RANGE = 4 << 20;
    private static final long UNKNOWN = -1;

    /** A range that has been asked for. The fields are set before its future completes. */
    private final class Range {
        final CompletableFuture<Optional<Throwable>> ended;
        ByteBuf bytes = Unpooled.EMPTY_BUFFER;
        long blockSize;

        Range(long offset) {
            ended = link.fetch(List.of(block), offset, RANGE, (_, arrived, size) -> {
                bytes = arrived.retain();
                blockSize = size;
            });
        }
    }

    private final Link link;
    private final ShuffleBlockBatchId block;

    Download(Link link, ShuffleBlockBatchId block) {
        this.link = link;
        this.block = block;
    }

    /** Tells the listener of the block, or throws and leaves no file. */
    void toFile(DownloadFileManager files, TransportConf conf, Consumer<ManagedBuffer> listener) throws IOException {
        DownloadFile file = files.createTempFile(conf);
        boolean kept = false;
        try (DownloadFileWritableChannel out = file.openForWriting()) {
            copyTo(out);
            ManagedBuffer written = out.closeAndRead();
            kept = files.registerTempFileToClean(file);
            listener.accept(written);
        } finally {
            if (!kept) {
                file.delete();
            }
        }
    }

    private void copyTo(DownloadFileWritableChannel out) throws IOException {
        Queue<Range> asked = new ArrayDeque<>(List.of(new Range(0)));
        long size = UNKNOWN;
        try {
            for (long offset = RANGE; !asked.isEmpty(); offset += RANGE) {
                Range range = asked.element();
                Optional<Throwable> trouble = range.ended.join();
                if (trouble.isPresent()) {
                    throw new IOException("cannot fetch " + block + ": " + trouble.get(), trouble.get());
                }
                if (size != UNKNOWN && size != range.blockSize) {
                    throw new IOException(block + " had " + size + " bytes, and now has " + range.blockSize);
                }
                size = range.blockSize;
                if (offset < size) {
                    asked.add(new Range(offset));
                }
                for (ByteBuffer part : range.bytes.nioBuffers()) {
                    while (part.hasRemaining()) {
                        out.write(part);
                    }
                }
                asked.remove().bytes.release();
            }
        } finally {
            asked.forEach(range -> {
                var _ = range.ended.thenRun(() -> range.bytes.release());
            });
        }
    }
}
