<?xml version="1.0" encoding="UTF-8"?>
<!-- Two books, and room for more. -->
<catalog city="Taipei">
    <book id="1" year="1994">
        <title>The Design and Evolution of C++</title>
    </book>
    <book id="2" year="1996" lent="yes">
        <title>Inside the C++ Object Model</title>
    </book>
</catalog>
