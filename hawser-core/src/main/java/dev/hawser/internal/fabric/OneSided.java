package dev.hawser.internal.fabric;

/**
 * What a queue pair allows beyond SENDs.
 *
 * @param access what the peer may do through it, as a sum of {@link AccessFlags}
 * @param readsServed the RDMA READs that it serves at once
 * @param readsIssued the RDMA READs that it has on the wire at once, which must not exceed what the peer serves
 */
public record OneSided(int access, int readsServed, int readsIssued) {
    public static final OneSided NONE = new OneSided(0, 0, 0);
}
