package dev.hawser.internal.fabric;

/**
 * One slot of a port's GID table.
 *
 * @param interfaceIndex the network interface behind it, such as a VLAN or a bond, or 0
 */
public record GidEntry(int index, Gid gid, Type type, int interfaceIndex) {
    /** The kinds of GID. iWARP devices report {@code INFINIBAND}, with a MAC address in the first six bytes. */
    public enum Type {
        INFINIBAND,
        ROCE_V1,
        ROCE_V2
    }
}
