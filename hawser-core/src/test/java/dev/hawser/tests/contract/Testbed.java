package dev.hawser.tests.contract;

import dev.hawser.internal.fabric.Fabric;
import java.net.InetAddress;
import java.time.Duration;
import java.util.function.Supplier;

/** Two hosts of one kind of fabric, for the length of one test. */
public interface Testbed extends AutoCloseable {
    /** One host. {@code device} names the RDMA device behind the address, and is asked only by tests of verbs. */
    record Side(Fabric fabric, InetAddress address, Supplier<String> device) {}

    Side server();

    Side client();

    /** Lets roughly that much time pass on the fabrics' clocks. */
    void pass(Duration time);

    /** Says that the test is about to break a rule on purpose, for a fabric that records such things. */
    default void expectMisuse() {}

    /** Called after the test's handles are closed. Fails if anything is left. */
    @Override
    void close();
}
