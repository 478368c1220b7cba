package dev.hawser.internal.fabric;

/**
 * A port's state.
 *
 * @param reliable whether it supports reliable connections; false for a port that reports no link layer
 * @param infiniband whether the link layer is InfiniBand rather than Ethernet
 * @param mtu the active MTU in bytes, 256 to 4096
 * @param grhRequired whether every packet needs a global route header, as on an InfiniBand virtual function
 */
public record PortInfo(
        int number, boolean active, boolean reliable, boolean infiniband, int lid, int mtu, boolean grhRequired) {
    /** The text for error messages about a port that is not {@link #reliable}. */
    public static final String UNRELIABLE = "states no link layer, like AWS EFA, and so has no reliable connections";
}
