package dev.hawser.internal.fabric;

/**
 * A port's state.
 *
 * @param infiniband whether the link layer is InfiniBand rather than Ethernet
 * @param mtu the active MTU in bytes, 256 to 4096
 * @param grhRequired whether every packet needs a global route header, as on an InfiniBand virtual function
 */
public record PortInfo(int number, boolean active, boolean infiniband, int lid, int mtu, boolean grhRequired) {}
