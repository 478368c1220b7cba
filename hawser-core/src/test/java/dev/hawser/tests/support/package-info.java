/** What the tests share: the machine under test and its faults, payloads, waits, and checks for leaks. */
@NullMarked
package dev.hawser.tests.support;

import org.jspecify.annotations.NullMarked;
