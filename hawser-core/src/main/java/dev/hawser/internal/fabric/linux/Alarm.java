package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;

/**
 * A timerfd that ends a poller's wait. A timeout on {@code epoll_wait} itself would make the kernel start and cancel a
 * timer for each wait. The timerfd is set only when the next deadline changes, which on a busy loop is rare.
 */
final class Alarm {
    /** The poller may round a wait up by this much. */
    private static final long SLACK_NS = 1_000_000;

    private static final long LONGEST_NS = 3_600_000_000_000L;
    private static final long NANOS_PER_SECOND = 1_000_000_000;

    final int fd;

    private final Scratch setting;
    private long dueNs;

    Alarm() throws FabricException {
        setting = new Scratch(Abi.Itimerspec.SIZE);
        try {
            fd = setting.checked(LibC.TIMERFD_CREATE, Abi.CLOCK_MONOTONIC, Abi.TFD_CLOEXEC | Abi.TFD_NONBLOCK, 0);
        } catch (FabricException | RuntimeException | Error e) {
            setting.close();
            throw e;
        }
    }

    /** Makes the timerfd fire after {@code delayNs}, or up to a millisecond later. */
    void ringAfter(long delayNs) throws FabricException {
        long nowNs = System.nanoTime();
        long earliestNs = nowNs + Math.min(delayNs, LONGEST_NS);
        if (dueNs < earliestNs || dueNs > earliestNs + SLACK_NS) {
            // Aim at the middle of the slack, so that the same deadline, computed again from a later time, needs no
            // new timerfd_settime.
            dueNs = earliestNs + SLACK_NS / 2;
            Abi.Itimerspec.SECONDS.set(setting.address, (dueNs - nowNs) / NANOS_PER_SECOND);
            Abi.Itimerspec.NANOSECONDS.set(setting.address, (dueNs - nowNs) % NANOS_PER_SECOND);
            if (setting.io(LibC.TIMERFD_SETTIME, fd, 0, setting.address, 0) < 0) {
                dueNs = 0;
                throw setting.failure(LibC.TIMERFD_SETTIME);
            }
        }
    }

    void close() {
        LibC.CLOSE.call(fd);
        setting.close();
    }
}
