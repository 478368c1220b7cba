package dev.hawser.internal.fabric;

/**
 * A network interface.
 *
 * @param hardwareAddress lower-case hex without separators: 12 digits on Ethernet, 40 on IPoIB, or empty
 */
public record NetInterface(String name, int index, String hardwareAddress) {}
