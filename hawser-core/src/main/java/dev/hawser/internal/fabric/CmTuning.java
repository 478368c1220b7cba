package dev.hawser.internal.fabric;

/**
 * What a queue pair takes from Hawser's options rather than from RDMA-CM. iWARP has only the last. The units are those
 * of {@link Transition}.
 *
 * @param trafficClass 0 keeps the route's, as it does for {@code flowLabel}
 * @param mtu an upper bound on the route's, the same at both ends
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
