package dev.hawser.testkit.sim.tcp;

import java.util.List;

/** Stands between the two ends of TCP connections, and decides what arrives for each write. */
@FunctionalInterface
public interface Tamper {
    /**
     * Returns the pieces to deliver, each delayed enough to be read separately.
     *
     * @param fromDialer whether the end that connected wrote the bytes
     * @param offset how many bytes that end wrote before
     */
    List<byte[]> deliver(boolean fromDialer, long offset, byte[] written);
}
