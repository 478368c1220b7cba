package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Rig;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.ResourceLeakDetector;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs a test class under Netty's paranoid leak detector, and fails it if that reports a buffer. */
final class Leaks implements BeforeAllCallback, AfterAllCallback {
    private static final String BAIT = "a buffer that is leaked on purpose ";
    private static final Logger NETTY = Logger.getLogger("io.netty");
    private static final Queue<String> REPORTS = new ConcurrentLinkedQueue<>();
    private static final AtomicInteger BAITS = new AtomicInteger();

    static {
        // Every buffer is still tracked. Only its reads and writes leave no stack trace, which takes long under
        // emulation.
        System.setProperty("io.netty.leakDetection.acquireAndReleaseOnly", "true");
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
        NETTY.setLevel(java.util.logging.Level.SEVERE);
        NETTY.setUseParentHandlers(false);
        NETTY.addHandler(new Handler() {
            @Override
            public void publish(LogRecord record) {
                REPORTS.add(record.getMessage() + " " + record.getThrown());
            }

            @Override
            public void flush() {}

            @Override
            public void close() {}
        });
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        assertThat(ResourceLeakDetector.getLevel()).isEqualTo(ResourceLeakDetector.Level.PARANOID);
    }

    /** The detector reports only as buffers are collected and others allocated. The bait shows that it has come that far. */
    @Override
    public void afterAll(ExtensionContext context) {
        String bait = BAIT + BAITS.incrementAndGet();
        ByteBufAllocator.DEFAULT.directBuffer(1).touch(bait);
        Rig.await("the leak detector", () -> {
            System.gc();
            ByteBufAllocator.DEFAULT.directBuffer(1).release();
            return REPORTS.stream().anyMatch(report -> report.contains(bait));
        });
        List<String> others =
                REPORTS.stream().filter(report -> !report.contains(BAIT)).toList();
        REPORTS.clear();
        assertThat(others).as("Netty's leak reports and errors").isEmpty();
    }
}
