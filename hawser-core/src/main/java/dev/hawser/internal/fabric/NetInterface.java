package dev.hawser.internal.fabric;

/**
 * A network interface.
 *
 * @param hardwareAddress lower-case hex without separators: 12 digits on Ethernet, 40 on IPoIB, or empty
 * @param partitionKey the InfiniBand partition of an IPoIB interface, or 0
 */
public record NetInterface(String name, int index, String hardwareAddress, int partitionKey) {
    /** An interface that is in no partition. */
    public NetInterface(String name, int index, String hardwareAddress) {
        this(name, index, hardwareAddress, 0);
    }
}
