/** Micrometer meters for Hawser. */
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"}) // Micrometer has no module descriptor.
module dev.hawser.micrometer {
    requires transitive dev.hawser;
    requires transitive micrometer.core;

    exports dev.hawser.micrometer;
}
