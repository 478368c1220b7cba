package dev.hawser.cli;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;

/** Reads the JVM's count of heap allocation. */
final class Heap {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private Heap() {}

    /** Returns the bytes that the calling thread has allocated so far. */
    static long allocatedByThisThread() {
        return THREADS.getCurrentThreadAllocatedBytes();
    }
}
