/** What the end-to-end tests share: the machine under test, and its faults. Runs on the test's thread. */
@NullMarked
package dev.hawser.tests.support;

import org.jspecify.annotations.NullMarked;
