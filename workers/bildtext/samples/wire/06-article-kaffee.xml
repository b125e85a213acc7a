<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T11:00:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-930-100003" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:text"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T11:00:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
        <edNote role="dpaednoterole:dpacontacts" pubconstraint="dpapconstraint:nonpublic">Redaktion: Jo Beispiel, redaktion@example.org</edNote>
        <link rel="irel:seeAlso" residref="urn:newsml:example.org:20260101:260312-935-200003">
          <itemClass qcode="ninat:picture"/>
        </link>
      </itemMeta>
      <contentMeta>
        <keyword>Kaffee</keyword>
        <keyword>Preise</keyword>
        <subject qcode="medtop:04000000"/>
        <subject type="dpatype:category" qcode="dpacat:wi"/>
        <headline>Espresso wird in Falkenried teurer</headline>
        <dateline>Falkenried (bsp) - </dateline>
        <creditline>Beispieldienst</creditline>
      </contentMeta>
      <contentSet>
        <inlineXML contenttype="application/xhtml+xml">
          <html xmlns="http://www.w3.org/1999/xhtml">
            <head>
              <title>Espresso wird in Falkenried teurer</title>
            </head>
            <body>
              <header>
                <h1>Espresso wird in Falkenried teurer</h1>
              </header>
              <section class="main">
                <p><span class="dateline">Falkenried (bsp) - </span>Ein Espresso kostet in den Cafés von Falkenried nach Angaben des Wirteverbands 21 Prozent mehr als vor einem Jahr. Grund seien schlechte Ernten und höhere Mieten.</p>
                <p>Verbandssprecherin Irina Kallweit rechnet vorerst nicht mit sinkenden Preisen. Die Gäste kämen trotzdem, sagte sie.</p>
              </section>
            </body>
          </html>
        </inlineXML>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
