package dev.hawser.internal.inspect;

import dev.hawser.ResourcesMXBean;
import dev.hawser.internal.text.PeerText;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * One request and its answer, as lines of tab-separated fields. Both end with an empty line. Reading and writing fail
 * once the deadline has passed.
 */
final class Exchange {
    static final String RESOURCES = "resources";
    static final String RELEASE = "release";
    static final String OK = "ok";
    static final String REFUSED = "refused";

    private final SocketChannel channel;
    private final long deadlineNs;

    Exchange(SocketChannel channel, Duration timeout) throws IOException {
        this.channel = channel;
        this.deadlineNs = System.nanoTime() + timeout.toNanos();
        channel.configureBlocking(false);
    }

    void write(List<List<String>> lines) throws IOException {
        StringBuilder text = new StringBuilder();
        lines.forEach(
                fields -> text.append(fields.stream().map(PeerText::printable).collect(Collectors.joining("\t")))
                        .append('\n'));
        for (ByteBuffer bytes = StandardCharsets.UTF_8.encode(text + "\n"); bytes.hasRemaining(); ) {
            pauseUnless(channel.write(bytes) > 0);
        }
    }

    List<List<String>> read(int maxBytes) throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        ByteBuffer chunk = ByteBuffer.allocate(16 << 10);
        for (int newlines = 0; newlines < 2; ) {
            int count = channel.read(chunk.clear());
            if (count < 0 || text.size() + count > maxBytes) {
                throw new IOException(count < 0 ? "it hung up" : "it sent more than " + maxBytes + " bytes");
            }
            text.write(chunk.array(), 0, count);
            for (int i = 0; i < count; i++) {
                newlines = chunk.get(i) == '\n' ? newlines + 1 : 0;
            }
            pauseUnless(count > 0);
        }
        return text.toString(StandardCharsets.UTF_8)
                .lines()
                .filter(line -> !line.isEmpty())
                .map(line -> List.of(line.split("\t", -1)))
                .toList();
    }

    static List<String> fields(ResourcesMXBean.Entry entry) {
        return List.of(
                entry.id(),
                "" + entry.depth(),
                entry.kind(),
                entry.state(),
                "" + entry.ageMillis(),
                "" + entry.pinnedBytes(),
                entry.detail());
    }

    /** Fields that a later release adds are ignored. */
    static ResourcesMXBean.Entry entry(String idPrefix, List<String> fields) {
        return new ResourcesMXBean.Entry(
                idPrefix + fields.get(0),
                Integer.parseInt(fields.get(1)),
                fields.get(2),
                fields.get(3),
                Long.parseLong(fields.get(4)),
                Long.parseLong(fields.get(5)),
                fields.get(6));
    }

    private void pauseUnless(boolean progressed) throws IOException {
        if (System.nanoTime() - deadlineNs > 0) {
            throw new IOException("it did not answer in time");
        }
        if (!progressed) {
            LockSupport.parkNanos(2_000_000);
        }
    }
}
