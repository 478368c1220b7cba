package dev.hawser.bench.agent;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.ThreadLocalRandom;

/** A transport under test. Its threads are daemons, and the end of the process closes it. */
interface Library {
    /** The largest message that a test sends. */
    int MAX_SIZE = 1 << 20;

    /** Returns a number that stands in for a port, in the name of a socket or a folder. */
    static int newName() {
        return ThreadLocalRandom.current().nextInt(1, 65_536);
    }

    /** Starts to serve, and returns the port. */
    int serve(InetAddress local) throws Exception;

    void dial(InetAddress from, InetSocketAddress server) throws Exception;

    /** Runs a test against the server for about that long. */
    Outcome run(String test, int size, long nanos) throws Exception;
}
