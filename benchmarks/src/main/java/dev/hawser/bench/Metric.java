package dev.hawser.bench;

/** What a case's figures mean. */
enum Metric {
    /** The mean, since that is all that ibv_rc_pingpong reports. */
    ROUND_TRIP("us"),
    EACH("us each"),
    /** On the instruction clock, these are instructions. */
    COST("ns"),
    RATE("per s"),
    BANDWIDTH("MiB/s");

    final String unit;

    Metric(String unit) {
        this.unit = unit;
    }

    /** Returns the figure for a flow of operations. */
    double of(double perSecond, int size) {
        return switch (this) {
            case ROUND_TRIP, EACH -> 1e6 / perSecond;
            case COST -> 1e9 / perSecond;
            case RATE -> perSecond;
            case BANDWIDTH -> perSecond * size / (1 << 20);
        };
    }

    boolean lowerIsBetter() {
        return this != RATE && this != BANDWIDTH;
    }
}
