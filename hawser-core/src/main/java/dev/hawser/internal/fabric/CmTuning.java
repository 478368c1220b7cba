package dev.hawser.internal.fabric;

/**
 * What a queue pair takes from Hawser's options rather than from RDMA-CM. Only {@code oneSided} applies on iWARP. The
 * units are those of {@link Transition}.
 *
 * @param trafficClass 0 keeps the route's value, as does 0 for {@code flowLabel}
 * @param mtu an upper bound on the route's MTU, the same at both ends
 */
public record CmTuning(
        int trafficClass,
        int flowLabel,
        int hopLimit,
        int mtu,
        int rnrTimer,
        int ackTimeout,
        int retryCount,
        int rnrRetryCount,
        OneSided oneSided) {}
