package dev.hawser.tests.sim;

import java.time.Duration;
import java.util.random.RandomGenerator;

/**
 * What the application at one end does.
 *
 * @param thinkNs the longest pause between two bursts
 * @param onLoop whether it sends from {@code onWritable} rather than from another thread
 */
record Script(int messages, int maxSize, long thinkNs, boolean onLoop, Reading reading, Ending ending) {
    enum Reading {
        /** In a handler, in place. */
        HANDLER,
        /** In a handler, which keeps each message for another thread to check again and close. */
        KEEPING,
        /** With {@code tryReceive}, from another thread. */
        POLLING,
        /** With {@code receiveAsync}, into regions. Some of those calls time out or are cancelled. */
        REGIONS,
        /** Not until the test says so. */
        PAUSED
    }

    enum Ending {
        /** Half-closes after its last message, and closes once the peer has done the same. */
        ORDERLY,
        /** Closes right after its last message. */
        CLOSE,
        /** Aborts right after its last message. */
        ABORT,
        /** Keeps its end open until the test says so. */
        HOLD
    }

    /** Small, inline, whole-frame and split messages, and an orderly end. */
    static final Script MIXED = new Script(12, 100_000, 20_000, false, Reading.HANDLER, Ending.ORDERLY);

    static final Script BRIEF = MIXED.sending(3, 2_000);
    static final Script IDLE = MIXED.sending(0, 0).then(Ending.HOLD);

    static Script random(RandomGenerator random, int maxSize) {
        Ending ending = random.nextInt(4) > 0 ? Ending.ORDERLY : random.nextBoolean() ? Ending.CLOSE : Ending.ABORT;
        int size = Math.min(maxSize, 1 << random.nextInt(4, 19));
        return new Script(
                random.nextInt(size > 20_000 ? 8 : 1 << random.nextInt(1, 7)),
                size,
                1L << random.nextInt(8, random.nextInt(4) == 0 ? 33 : 22),
                random.nextBoolean(),
                Reading.values()[random.nextInt(4)],
                ending);
    }

    Script sending(int count, int size) {
        return new Script(count, size, thinkNs, onLoop, reading, ending);
    }

    Script thinking(Duration time) {
        return new Script(messages, maxSize, time.toNanos(), onLoop, reading, ending);
    }

    Script fromLoop() {
        return new Script(messages, maxSize, thinkNs, true, reading, ending);
    }

    Script read(Reading how) {
        return new Script(messages, maxSize, thinkNs, onLoop, how, ending);
    }

    Script then(Ending how) {
        return new Script(messages, maxSize, thinkNs, onLoop, reading, how);
    }
}
